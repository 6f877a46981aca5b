"""An export, and the same export without a column that several views use."""

from tests.support.exports import SHOP

VIEWS = """
CREATE VIEW shown AS SELECT id, upper(x) AS big FROM a;
CREATE VIEW filtered AS SELECT id FROM a WHERE x = 'a';
CREATE VIEW starred AS SELECT * FROM a;
CREATE VIEW apart AS SELECT z FROM b;
CREATE INTERFACE VIEW report (id:int, big:text) SET IMPLEMENTATION shown;
CREATE VIEW later AS SELECT x AS again, y FROM (SELECT * FROM starred);
"""
OLD = SHOP + VIEWS
WITHOUT_X = OLD.replace(" x:text,", "")
