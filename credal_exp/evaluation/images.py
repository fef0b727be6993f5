"""What the tasks on images share: the splits of an image data set."""

from typing import Annotated

from pydantic import Field

from credal_exp.data.images import IMAGE_SETS, Images, load_images
from credal_exp.errors import UserError
from credal_exp.evaluation.plans import Task
from credal_exp.options import Count, option
from credal_exp.settings.shared import Settings

VALIDATION_PART = 12  # the last twelfth of the training split: 5,000 of Fashion-MNIST's images


class ImageTask(Task):
    """A task that can run on images."""

    rows: Annotated[Count, Field(ge=2 * VALIDATION_PART)] | None = option(
        None, "how many images of each split to use; null is all"
    )

    def images(self, name: str, split: str, settings: Settings) -> Images:
        """Return one of a data set's standard splits."""
        return load_images(name, split, settings.downloads).part(slice(self.rows))

    def image_splits(self, settings: Settings) -> tuple[Images, Images, Images]:
        """Return the training, validation and test images."""
        settings.single("dataset")
        (name,) = settings.dataset
        if name not in IMAGE_SETS:
            raise UserError(f"a neural ensemble needs images: dataset={', '.join(IMAGE_SETS)}")
        train, test = (self.images(name, split, settings) for split in ("train", "test"))
        cut = len(train.y) - max(1, len(train.y) // VALIDATION_PART)
        return train.part(slice(cut)), train.part(slice(cut, None)), test
