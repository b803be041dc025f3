{# Everything that indexes share but tables. Each upgrade applies it anew. #}
{% set fixed_path = "SET search_path = pg_catalog, pg_temp" %}
{% set reads = "STABLE LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET row_security = on " ~ fixed_path %}
{% include "shared/cubes.sql" %}
{% include "shared/vectors.sql" %}
{% include "shared/strings.sql" %}
{% include "shared/sets.sql" %}
{% include "shared/columns.sql" %}
{% include "shared/encode.sql" %}
{% include "shared/trust.sql" %}
{% include "shared/describe.sql" %}
{% include "shared/locate.sql" %}
{% include "shared/owners.sql" %}
{% include "shared/pairs.sql" %}
{% include "shared/status.sql" %}

CREATE OR REPLACE FUNCTION fmindex.refuse(report jsonb) RETURNS boolean
STABLE LANGUAGE plpgsql {{ fixed_path }} AS $body$
-- A search reports bad input as a row, so that Python can raise it and leave the caller's transaction alive.
-- For SQL's own callers, this turns that row into an error.
BEGIN
    RAISE invalid_parameter_value USING MESSAGE = report ->> 'problem';
END $body$;

CREATE OR REPLACE FUNCTION fmindex.exact_text(value anyelement) RETURNS text STABLE STRICT PARALLEL SAFE LANGUAGE plpgsql {{ fixed_path }}
SET extra_float_digits = 3 SET DateStyle = ISO SET IntervalStyle = postgres SET bytea_output = hex AS $body$
-- Writes a value so that it reads back the same, whatever the settings of either session are.
BEGIN
    RETURN format('%s', value);
END $body$;

-- Everyone may read the catalog. Whoever owns an index may change its rows, and nobody else.
{% for table, readers in [("catalog", "true"), ("fit", "fmindex.may_read(name)"), ("run", "fmindex.may_read(name)")] %}
ALTER TABLE fmindex.{{ table }} ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS readers ON fmindex.{{ table }};
DROP POLICY IF EXISTS keepers ON fmindex.{{ table }};
CREATE POLICY readers ON fmindex.{{ table }} FOR SELECT USING ({{ readers }});
CREATE POLICY keepers ON fmindex.{{ table }} FOR ALL USING (fmindex.may_keep(name));
GRANT SELECT, INSERT, UPDATE, DELETE ON fmindex.{{ table }} TO PUBLIC;
{% endfor %}

GRANT USAGE ON SCHEMA fmindex TO PUBLIC;
GRANT SELECT ON fmindex.status, fmindex.schema_version TO PUBLIC;
