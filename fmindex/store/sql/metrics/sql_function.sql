{# The user's own function. It is called by the caller's role, with its own schema and public on the search_path. #}
{% set query_type, public_type, point = ix.value.type, ix.value.type, "query" %}
{% set default_collation = ix.value.default_collation %}
{% set read = "query := CASE WHEN " ~ ix.value.is_pgvector ~ " THEN translate(sent, '{}', '[]') ELSE sent END::" ~ ix.value.type ~ ";" %}

{% macro from_public(query) %}{{ query }}{% endmacro %}

{% macro prepare() %}
    IF {{ ix.qualified("distance") }}(query, query, 0) IS NULL THEN
        problem := 'The query has no distance to itself: pass a value like those in the column.';
    END IF;
{% endmacro %}

{% macro functions() %}
DO $body$ BEGIN
    CREATE OR REPLACE FUNCTION {{ ix.qualified("call") }}(a {{ ix.value.type }}, b {{ ix.value.type }}) RETURNS float8 STABLE
    RETURN {{ metric.schema | name(metric.function) }}(a, b)::float8;
EXCEPTION WHEN undefined_function OR invalid_schema_name OR cannot_coerce THEN
    RAISE '%: create a function that takes two values of the column''s type and gives a number', SQLERRM;
END $body$;

CREATE OR REPLACE FUNCTION {{ ix.qualified("distance") }}(v {{ ix.value.type }}, query {{ ix.value.type }}, most float8) RETURNS float8
STABLE STRICT LANGUAGE plpgsql SET search_path = {{ metric.schema | name }}, public, pg_temp AS $body$
-- An error about the data says that there is no distance. Any other stops the search, as it would a scan.
DECLARE
    distance float8;
BEGIN
    distance := {{ ix.qualified("call") }}(query, v);
    RETURN CASE WHEN pg_catalog.abs(distance) OPERATOR(pg_catalog.<) pg_catalog.float8 '1e150' THEN distance END;
EXCEPTION WHEN data_exception OR raise_exception THEN
    RETURN NULL;
END $body$;
{% endmacro %}

{# The twin of CustomMetric.still_gives, on two pairs. It shows a change in whatever the function calls. #}
{% macro has_changed() -%}
EXISTS (
    SELECT FROM {{ ix.qualified("pivot") }} a JOIN {{ ix.qualified("pivot") }} b ON b.number = a.number + 1, {{ ix.qualified("parameter") }} o,
    LATERAL (SELECT o.numbers[a.number * o.shape[1] + b.number + 1] AS was) d
    WHERE a.number < 2 AND o.name = 'between'
      AND (abs({{ ix.qualified("distance") }}(b.value, a.value, 0) - d.was) <= 1e-6 * abs(d.was) + 1e-100) IS NOT TRUE
)
{%- endmacro %}
