"""A request as people write it gives the clean result, or a message that names the cause."""

import json

import pytest

from bridge.model.errors import Rejected
from bridge.model.request import parse_request, read_json

MANUAL = '{    "collectionId": "8dxanz",    "databases": ["db1","größe"],    "forceDeletion": "false" }'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_the_manuals_request_reads_in_any_unicode_encoding(encoding):
    request = parse_request(read_json(MANUAL.encode(encoding)))
    assert (request.collection_id, request.databases, request.force_deletion) == ("8dxanz", ("db1", "größe"), False)


def test_a_request_that_is_not_unicode_is_refused_with_the_line():
    with pytest.raises(Rejected, match="Line 2 of the request is not valid UTF-8"):
        read_json(f"\n{MANUAL}".encode("cp1252"))


@pytest.mark.parametrize(("value", "meant"), [("True", True), (True, True), ("FALSE", False), (False, False)])
def test_a_flag_may_be_a_string(value, meant):
    assert parse_request({"databases": ["a"], "forceDeletion": value}).force_deletion is meant


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ('{"databases": ["a",]}', "line 1"),
        ("[]", "JSON object"),
        ("{}", '"databases" is missing'),
        ('{"databases": []}', "at least one"),
        ('{"databases": "a"}', "must be a list"),
        ('{"databases": [" "]}', "must be a list"),
        ('{"databases": ["\\ud800"]}', "broken text"),
        ('{"databases": ["a"], "forceDeletion": "no"}', "true or false"),
        ('{"databases": ["a"], "forceDeletion": 1}', "true or false"),
        ('{"databases": ["a"], "force_deletion": true}', 'Did you mean "forceDeletion"?'),
        ('{"databases": ["a"], "collection": "x"}', 'Did you mean "collectionId"?'),
        ('{"databases": ["a"], "dryRun": true, "dryRun": false}', "twice"),
        ('{"databases": ["a"], "quick": true, "full": true}', "Leave one out"),
        ('{"databases": ["a"], "dropDatabases": ["*"]}', "must name each"),
        ('{"databases": ["a"], "onObsolete": "delete"}', '"halt" or "keep"'),
        ('{"databases": ["a"], "onObsolete": "keep", "forceDeletion": true}', "contradict"),
        ('{"databases": ["a"], "maxDeletions": "150%"}', "percentage"),
        ('{"databases": ["a"], "graceDays": -1}', "whole number"),
        ('{"databases": ["a"], "planId": null}', "planId of a dry run"),
        ('{"databases": ["a"], "renames": [["a", "b"]]}', '"from"'),
        pytest.param(json.dumps({"databases": list(map(str, range(1001)))}), "at most 1,000", id="long"),
        pytest.param('"' + '\\"' * 400_000, "not JSON", id="an open string"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(" " * 2**21, "larger than 1 MB", id="large"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(text, cause):
    with pytest.raises(Rejected) as refusal:
        parse_request(read_json(text.encode()))
    assert cause in refusal.value.message


def test_a_recorded_request_means_the_same_when_it_is_sent_again():
    sent = {"databases": ["a"], "maxDeletions": 12000, "graceDays": 0, "renames": [{"from": "x", "to": "y"}]}
    for request in map(parse_request, (sent, sent | {"maxDeletions": "2.5%", "onObsolete": "keep"})):
        assert parse_request(json.loads(json.dumps(request.as_sent()))) == request


def test_keys_match_in_any_letter_case():
    body = b'{"Databases": ["sales"], "ForceDeletion": "False", "RENAMES": [{"From": "a", "To": "b"}]}'
    assert parse_request(read_json(body)).as_sent() == {"databases": ["sales"], "renames": [{"from": "a", "to": "b"}]}
    with pytest.raises(Rejected, match="'forceDeletion' twice"):
        read_json(b'{"databases": ["sales"], "forceDeletion": false, "ForceDeletion": true}')


@pytest.mark.parametrize("limit", ["0.00001%", "0%", "10%", "99.999999%", "100%", "1000000"])
def test_a_limit_is_stored_as_it_was_sent(limit):
    assert parse_request({"databases": ["sales"], "maxDeletions": limit}).as_sent()["maxDeletions"] == limit
