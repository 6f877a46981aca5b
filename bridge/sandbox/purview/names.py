"""How Purview rewrites a qualified name before storing it."""

import re

_SQL = ("azure_sql_", "azure_synapse_dedicated_sql_")
_FILES = ("azure_blob_", "azure_file_", "azure_datalake_", "aws_s3_")


def normalized(type_name: str, name: str) -> str:
    if not type_name.endswith("_resource_set"):
        name = name.replace("{", "%7B").replace("}", "%7D")
    if not type_name.startswith(_SQL + _FILES) or "://" not in name:
        return name
    scheme, _, rest = name.partition("://")
    host, *segments = (segment.strip() for segment in re.split("/+", rest))
    if type_name.startswith(_SQL):
        segments = [re.sub(r"\[(.*?)\]", lambda inner: inner[1].replace(" ", "%20"), s) for s in segments]
    elif segments:
        segments[-1] = re.sub(r"\.\w+$", lambda extension: extension[0].lower(), segments[-1])
    return "/".join([f"{scheme}://{host.replace(' ', '')}".lower(), *segments])
