"""A quick check on Letter: the error at the defaults, and the speed at depth 6."""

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

tree = DecisionTreeClassifier(max_depth=6)
models = SAMMEClassifier(tree), AdaBoostClassifier(tree, n_estimators=100)
ours, peer = best_times([fitting(model, letter) for model in models], repeats=3)
print(f"Depth 6: {ours:.2f} s against scikit-learn's {peer:.2f} s, {peer / ours:.0f}x")
