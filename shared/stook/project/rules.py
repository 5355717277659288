"""The shape of a source's match rules in ``stook.yaml``."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from stook.project.shapes import Names, PluginSlot

MOST_FIELDS = 50
_HIGHEST_SCORE = 1.1  # that of EqualityExtraTest


class FieldSettings(BaseModel):
    """Something to compare entities by."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    path: str = Field(description="A property path from the entity to its values.")
    against_path: str | None = Field(None, description="The path from a known entity, if that is another.")
    scorer: PluginSlot | None = Field(None, description="How values are compared. Default: by what they look like.")
    weight: float = Field(1, gt=0, allow_inf_nan=False, description="A factor for what the field adds to a score.")


def _field(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


class RuleSettings(BaseModel):
    """Links the entities of a type to known ones."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    type: Names = Field(min_length=1, description="The classes of the entities; subclasses count.")
    against: Names = Field(min_length=1, description="The sources of the known entities; the source itself too.")
    against_type: Names = Field([], description="The classes of the known entities, if those are others.")
    fields: dict[str, Annotated[FieldSettings, BeforeValidator(_field)]] = Field(min_length=1, max_length=MOST_FIELDS)
    threshold: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="In place of learning: the sum of weight x score that links."
    )
    action: Literal["rename", "link", "export"] | None = Field(None, description="What a link does. Default: rename.")
    link: Names = Field([], max_length=2, description="The predicate from the known entity, and the one back to it.")
    keep: Literal["known", "both"] = Field("known", description="Whose label and contact card a renamed entity keeps.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        self.action = self.action or ("link" if self.link else "rename")
        if (self.action == "link") != bool(self.link):
            raise ValueError("The action 'link', and no other, takes 'link: [PREDICATE, PREDICATE_BACK]'")
        for name, field in self.fields.items() if self.threshold else ():
            if not field.scorer:
                raise ValueError(f"The field {name!r} has no scorer. In a rule with a threshold, each needs one")
        most = sum(field.weight for field in self.fields.values())
        if self.threshold and self.threshold > most * _HIGHEST_SCORE + 1e-6:
            raise ValueError(f"The weights add up to {most:g}, so no pair can reach the threshold. Lower it")
        return self
