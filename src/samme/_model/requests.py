"""An estimator's requests for metadata, as plain data.

scikit-learn's own object for them refers to the estimator that they were set on. After
a clone that is another one, which may have been fitted on other data.
"""

from sklearn.utils.metadata_routing import MetadataRequest

# By method and argument: whether it is wanted, or the name that it comes under.
Requests = dict[str, dict[str, bool | str | None]]


def save_requests(request: MetadataRequest) -> Requests:
    """Return what `set_fit_request` and its like have asked for."""
    return {
        method: dict(of_method.requests)
        for method, of_method in vars(request).items()
        if method != "owner" and getattr(of_method, "requests", None)
    }


def load_requests(saved: Requests, owner: str) -> MetadataRequest:
    """Return them as scikit-learn keeps them. Its messages name the `owner`."""
    request = MetadataRequest(owner=owner)
    for method, aliases in saved.items():
        for argument, alias in aliases.items():
            getattr(request, method).add_request(param=argument, alias=alias)
    return request
