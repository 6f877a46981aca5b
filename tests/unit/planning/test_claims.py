"""Lists of claims are stored in the catalog, so their form must not change."""

import uuid

import pytest

from bridge.model.asset import MAX_VALUE_BYTES
from bridge.planning.claims import claim_for, has_claim, write_claims

GUID = "0a1b2c3d-0000-4000-8000-00000000000a"


@pytest.mark.parametrize(
    ("claims", "expected"),
    [
        ([], None),
        ([GUID, GUID[:-1] + "b", GUID], "00000000000a 00000000000b"),
        ([claim_for("description", "Net of tax")], "f8223063"),
    ],
)
def test_claims_keep_their_stored_format(claims, expected):
    assert write_claims(claims) == expected


def test_a_value_is_still_claimed_if_the_catalog_trims_it():
    assert has_claim(write_claims([claim_for("description", "Net\n")]), claim_for("description", "Net"))


@pytest.mark.parametrize("number", [2400, 2600, 5000])
def test_thousands_of_claims_fit_in_one_attribute(number):
    guids = [str(uuid.uuid5(uuid.NAMESPACE_OID, str(index))) for index in range(number)]
    claims = write_claims(guids)
    assert len(claims) <= MAX_VALUE_BYTES
    assert (all(has_claim(claims, guid) for guid in guids), has_claim(claims, GUID)) == (True, False)
