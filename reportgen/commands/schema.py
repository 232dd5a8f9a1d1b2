"""`reportgen schema` prints the spec's JSON Schema."""

import json

from reportgen.spec.models import Spec


def main() -> int:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Spec.model_json_schema()}
    print(json.dumps(schema, indent=2))
    return 0
