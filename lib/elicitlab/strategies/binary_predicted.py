from pydantic import Field

from elicitlab.data.training import TrainingData
from elicitlab.models import Model
from elicitlab.models.als import Als
from elicitlab.models.cold_start import Spliced
from elicitlab.models.factors import MOST_FACTORS
from elicitlab.models.regression import Regression
from elicitlab.questions import ResponseLog
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.base import STRATEGIES, ModelScorer
from elicitlab.strategies.view import View


@STRATEGIES.register("binary_predicted")
class BinaryPredicted(ModelScorer):
    """The items that the user is most likely to know, by an implicit `als` on rated-or-not."""

    factors: int = Field(20, ge=1, le=MOST_FACTORS, description="Of its own model")

    def resources(self, sizes: Sizes) -> Resources:
        own, subjects = Als(factors=self.factors), sizes.subjects * sizes.inputs
        needed = own.resources(sizes)
        if sizes.new:
            paths = self.variants(sizes)
            needed += own.regression_resources(sizes, subjects, 2 * sizes.items, paths)
        model_seconds = sizes.asked * own.ranking_seconds(sizes)
        return needed + super().resources(sizes.changed(model_seconds=model_seconds))

    def model(self, view: View, log: ResponseLog) -> Model:
        trained, regression = view.training.once(_fit, self.factors)
        return Spliced(trained, regression.fold_in(log), view.known.sizes == 0)


def _fit(training: TrainingData, factors: int) -> tuple[Model, Regression]:
    als = Als(factors=factors)
    trained = als.factorise(training.known.rated_or_not(), training.seed)
    return trained, Regression(training, als.targets(trained, training))
