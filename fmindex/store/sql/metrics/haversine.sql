{% import "metrics/vector.sql" as vector with context %}
{% set query_type, public_type, from_public, read = vector.query_type, vector.public_type, vector.as_array, vector.read %}
{% set point = "ARRAY[cosd(query[1]) * cosd(query[2]), cosd(query[1]) * sind(query[2]), sind(query[1])]" %}

{% macro prepare() %}
    {{ vector.check() }}
    IF cardinality(query) <> 2 OR abs(query[1]) > 90 OR abs(query[2]) > 360 THEN
        problem := 'The query is no place: pass latitude (-90 to 90) and then longitude (-360 to 360), in degrees.';
    END IF;
    query := ARRAY(SELECT CASE WHEN abs(x) > 1e-100 THEN x ELSE 0 END FROM unnest(query) x);
{% endmacro %}

{% macro functions() %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("distance") }}(v {{ ix.value.type }}, query float8[], most float8) RETURNS float8
IMMUTABLE PARALLEL SAFE RETURN fmindex.haversine({{ vector.as_array("v") }}::float8[], query);
{% endmacro %}

{% macro span(radius, head) %}(2 * sin(least(({{ radius }} + 1e-9) / {{ diameter }}, pi() / 2)) + 1e-12){% endmacro %}
