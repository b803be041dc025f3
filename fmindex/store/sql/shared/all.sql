{# Everything that indexes share but tables. Each upgrade applies it anew. #}
{% set fixed_path = "SET search_path = pg_catalog, pg_temp" %}
{% set reads = "STABLE LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan " ~ fixed_path %}
{% include "shared/cubes.sql" %}
{% include "shared/vectors.sql" %}
{% include "shared/strings.sql" %}
{% include "shared/sets.sql" %}
{% include "shared/describe.sql" %}
{% include "shared/trust.sql" %}
{% include "shared/locate.sql" %}
{% include "shared/pairs.sql" %}
{% include "shared/status.sql" %}

{# A search reports bad input as a row, so that Python can raise it and leave the caller's transaction alive. #}
CREATE OR REPLACE FUNCTION fmindex.refuse(report jsonb) RETURNS boolean
STABLE LANGUAGE plpgsql {{ fixed_path }} AS $body$
BEGIN
    RAISE invalid_parameter_value USING MESSAGE = report ->> 'problem';
END $body$;

{# Never runs: see index/triggers.sql. #}
CREATE OR REPLACE FUNCTION fmindex_private.nothing() RETURNS trigger
LANGUAGE plpgsql {{ fixed_path }} AS $body$ BEGIN RETURN NULL; END $body$;

ALTER TABLE fmindex.catalog ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS readers ON fmindex.catalog;
CREATE POLICY readers ON fmindex.catalog FOR SELECT USING (true);
{% for table in ["fit", "run"] %}
ALTER TABLE fmindex.{{ table }} ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS readers ON fmindex.{{ table }};
CREATE POLICY readers ON fmindex.{{ table }} FOR SELECT USING (fmindex.may_read(name));
{% endfor %}

GRANT USAGE ON SCHEMA fmindex TO PUBLIC;
REVOKE ALL ON SCHEMA fmindex_private FROM PUBLIC;
GRANT SELECT ON fmindex.catalog, fmindex.fit, fmindex.run, fmindex.status, fmindex.schema_version TO PUBLIC;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA fmindex, fmindex_private TO PUBLIC;
