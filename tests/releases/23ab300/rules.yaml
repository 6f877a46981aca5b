version: 1
group: Denodo
tags:
  pii: {classification: Denodo_Personal_Data, term: Personal data@Glossary}
filters:
  exclude: [{view: "tmp_*"}]
lookups:
  codes: {file: codes.csv, key: code}
rules:
  - name: layers
    match: {kind: [view, process], folder: "/{layer}/**"}
    attributes: {Stage: "{codes[layer].name}"}
    stakeholders: {Support team: Data platform}
    owners: [00000000-0000-4000-8000-000000000001]
    links: {Documentation: "https://wiki.example.com/{database}/{view}?layout=wide"}
