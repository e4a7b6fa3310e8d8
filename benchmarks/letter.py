"""A quick check on Letter: the error at the defaults, and the speed of set trees."""

from datasets import table
from report import arguments, best_times, fitting, test_error
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from samme import SAMMEClassifier, SAMMERClassifier

letter = table(arguments(__doc__, "data").data, "letter")
for Booster in (SAMMEClassifier, SAMMERClassifier):
    model = fitting(Booster(random_state=0), letter)()
    error = test_error(model, letter)
    print(f"{Booster.__name__}: engine_={model.engine_!r}, test error {error:.2f}%")

for depth in 1, 6:
    tree = DecisionTreeClassifier(max_depth=depth)
    models = [SAMMEClassifier(tree, temperature=t, n_jobs=1) for t in (1.0, "auto")]
    models.append(AdaBoostClassifier(tree, n_estimators=100))
    plain, tempered, peer = best_times([fitting(m, letter) for m in models], repeats=4)
    print(
        f"Depth {depth}: {peer / plain:.0f} times as fast as scikit-learn's {peer:.2f} "
        f"s, and {peer / tempered:.0f} times with a fitted temperature"
    )
