"""What the installed plugins say of themselves: the list, and their options within the JSON Schema of the settings."""

from typing import Any
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import BeforeValidatorFunctionSchema

from stook import reports
from stook.errors import StookError
from stook.plugin.base import Plugin
from stook.plugin.blame import Origin, blaming
from stook.plugin.host import KINDS, Plugins, kind_name
from stook.project.settings import Settings

Schema = dict[str, Any]
_VARIABLE = {"type": "string", "pattern": r"\$\{\w+\}"}
_WHEN = {"enum": ["before_match", "after_match"], "description": "Its place. Default: the step's own."}


class _AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema: BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """Such a validator takes shorter spellings too: a name for a mapping, or one item for a list."""
        found = super().function_before_schema(schema)
        if "json_schema_input_schema" in schema or schema["schema"]["type"] == "model-fields":
            return found
        return {"anyOf": [found, found.get("items") or {"type": "string"}, {"type": "string"}]}


def _schema(model: type[BaseModel], prefix: str = "") -> Schema:
    return model.model_json_schema(ref_template=f"#/$defs/{quote(prefix)}{{model}}", schema_generator=_AsWritten)


def installed_plugins(plugins: Plugins) -> reports.PluginsReport:
    found = [_described(plugins, kind, origin) for kind in KINDS for origin in plugins.origins(kind)]
    return reports.PluginsReport(plugins=found, broken=plugins.broken)


def _described(plugins: Plugins, kind: type[Plugin], origin: Origin) -> reports.PluginReport:
    report = reports.PluginReport(kind=origin.kind, name=origin.name, package=origin.package)
    try:
        plugin = plugins.load(kind, origin)
        report.version, report.summary = str(plugin.version), (plugin.__doc__ or "").strip().partition("\n")[0]
        with blaming(origin):
            fields = plugin.Options.model_fields
            report.options = {field.alias or key: field.description or "" for key, field in fields.items()}
            report.options_schema = plugin.Options.model_json_schema()
        plugins.find(kind, origin.name)
    except StookError as error:
        report.error = str(error)
    return report


def settings_schema(plugins: Plugins) -> Schema:
    schema = _schema(Settings)
    known = schema["$defs"]
    own = known.pop("TargetSettings")
    beside = {"step": {"when": _WHEN}, "target": own["properties"]}
    for kind in KINDS[:-1]:  # functions are named in mappings
        name = kind_name(kind)
        known["TargetSettings" if name == "target" else name] = _slot(plugins, kind, beside.get(name, {}), known)
    source, slot = known["SourceSettings"]["properties"], "#/$defs/{}".format
    source["from"]["anyOf"] = [{"type": "string"}, {"$ref": slot("fetcher")}]
    source["format"]["anyOf"] = [{"type": "null"}, {"$ref": slot("format")}]
    source["steps"]["anyOf"] = [{"type": "array", "items": {"$ref": slot("step")}}, {"$ref": slot("step")}]
    known["FieldSettings"]["properties"]["scorer"]["anyOf"] = [{"type": "null"}, {"$ref": slot("scorer")}]
    known["IncludeSettings"]["properties"]["formats"]["additionalProperties"] = {"$ref": slot("format")}
    return schema


def _slot(plugins: Plugins, kind: type[Plugin], beside: Schema, known: Schema) -> Schema:
    """``NAME`` or ``{use: NAME, ...options}``. ``known`` gets the definitions that it refers to."""
    names, cases = [], []
    for origin in plugins.origins(kind):
        names += (spellings := [plugins.spelling(origin), f"{origin.package}:{origin.name}"])
        prefix = f"{origin.kind}.{origin.package}.{origin.name}."
        try:
            with blaming(origin):
                options = _schema(model := plugins.load(kind, origin).Options, prefix)
        except StookError:  # any options pass, and 'stook plugins' says why
            continue
        known.update((prefix + name, each) for name, each in options.pop("$defs", {}).items())
        written = {name: _or_variable(each) for name, each in options.get("properties", {}).items()}
        for field in model.model_fields.values():
            if isinstance(field.validation_alias, AliasChoices):
                synonyms = [each for each in field.validation_alias.choices if isinstance(each, str)]
                written |= {each: written[first] for first in synonyms[:1] for each in synonyms}
                options["required"] = [each for each in options.get("required", ()) if each not in synonyms]
        options["properties"] = written | beside | {"use": {}}
        cases.append({"if": {"properties": {"use": {"enum": spellings}}, "required": ["use"]}, "then": options})
    use = {"enum": list(dict.fromkeys(names))}
    return {"anyOf": [use, {"type": "object", "required": ["use"], "properties": {"use": use}, "allOf": cases}]}


def _or_variable(option: Schema) -> Schema:
    """Variables are resolved before the options are validated."""
    told = {key: option.pop(key) for key in ("title", "description", "default") if key in option}
    return told | {"anyOf": [option, _VARIABLE]}
