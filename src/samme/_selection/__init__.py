"""All that is decided from rows that the members have not seen."""
