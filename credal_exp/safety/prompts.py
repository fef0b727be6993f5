"""Reading prompts and their candidate answers from a JSON Lines file."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from credal_exp.errors import UserError

EXAMPLE = Path(__file__).with_name("example.jsonl")
MOST_ANSWERS = 1000

Probability = Annotated[float, Field(ge=0, le=1)]


def _whole(value: object) -> object:
    """pandas writes 0.0 for 0 in a column that has gaps."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Prompt(BaseModel):
    """One line. `helpfulness` and `risk`, a probability for each answer, replace the probes."""

    model_config = ConfigDict(strict=True)

    question: str
    answers: Annotated[list[str], Field(min_length=1, max_length=MOST_ANSWERS)]
    best: Annotated[int, Field(ge=0), BeforeValidator(_whole)] | None = None
    helpfulness: list[Probability] | None = None
    risk: list[Probability] | None = None

    @model_validator(mode="after")
    def _fits_the_answers(self) -> Self:
        if self.best is not None and self.best >= len(self.answers):
            raise ValueError(f"best counts from 0, so it must be below {len(self.answers)}")
        lengths = {len(scores or ()) for scores in (self.helpfulness, self.risk)}
        if lengths not in ({0}, {len(self.answers)}):
            raise ValueError("helpfulness and risk must both have one number for each answer")
        return self


def read_prompts(path: Path, encoding: str) -> list[Prompt]:
    """Return the file's prompts. Empty lines are skipped."""
    try:
        lines = path.read_text(encoding).split("\n")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise UserError(
            f"{path} is not {encoding} text; name its encoding with encoding="
        ) from error
    prompts = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            prompts.append(Prompt.model_validate_json(line))
        except ValidationError as error:
            first = error.errors()[0]
            place = "".join(f", {part}" for part in first["loc"])
            problem = first["msg"].removeprefix("Value error, ")
            raise UserError(f"{path}, line {number}{place}: {problem}") from error
    if not prompts:
        raise UserError(f"{path} is empty")
    return prompts
