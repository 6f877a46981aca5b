# Tags, filters and business context. To use this file, set bridge.rules=rules.yaml. docs/rules.md has the details.
# These examples fit the demo's databases, so edit them before you use them on yours.
version: 1

# The group of managed attributes that the values below go to. The bridge defines it.
group: Denodo

# Every Denodo tag becomes a label. A tag listed here can also become a classification or a term.
tags:
  pii:
    classification: Denodo_Personal_Data   # Your own, which the bridge defines, or MICROSOFT.PERSONAL.EMAIL and so on
    # term: Personal data@Glossary         # A term that exists, and its glossary
    # label: false                         # Or another name for the label

# Also mark each column that is made from a marked one.
# propagate:
#   tags: [pii]
#   classifications: ["MICROSOFT.PERSONAL.*"]
#   stop: [{function: [hash, count]}]

# What a filter leaves out is not synced. If the catalog has it already, it stays there.
filters:
  exclude:
    - view: "tmp_*"
    - folder: /scratch/**

# CSV files to look values up in, and the heading of their key column.
lookups:
  codes: {file: codes.csv, key: code}

# Gives each database its collection in Purview, by id or friendly name.
#collections: {sales: Finance, "hr_*": People}

# Every rule that matches applies. If two rules set the same attribute, the later one wins.
rules:
  - name: layers
    match:
      kind: [view, process]
      folder: /{layer}/{domain}/**         # /gold/finance captures layer = gold and domain = finance
    attributes:
      Stage: "{codes[layer].name}"         # The cell under "name", in the row whose code is gold
      Domain: "{codes[domain].name}"
    stakeholders:
      Support team: "{codes[domain].team}"

  - name: published views
    match: {database: reporting, folder: /published/**}
    owners: [00000000-0000-4000-8000-000000000001]    # Entra object ids. `experts` works the same way
    stakeholders:
      Steward: Finance data office
    links:
      Documentation: https://wiki.example.com/denodo/{database}/{view}
