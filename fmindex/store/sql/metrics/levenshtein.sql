{% import "database.sql" as database %}
{% set query_type, public_type, point = "text", "text", "query" %}
{% set default_collation = ' COLLATE "default"' %}
{% set has_pieces = true %}

{# A value as it is compared. citext compares without case, by the database's own lower(). #}
{% macro compared(value) -%}
    (CASE WHEN {{ ix.value.is_citext }} THEN lower({{ value }}::text COLLATE "default") ELSE {{ value }}::text COLLATE "default" END)
{%- endmacro %}

{% set read = "query := " ~ compared("sent") ~ ";" %}

{% macro from_public(query) %}{{ compared(query) }}{% endmacro %}

{# A statement that is written from a model alone uses this, so it must hold whether or not the value is lowered.
   Lowering can add characters, but never makes more than two of a byte. #}
{% macro upper_bound(value, query) %}2 * octet_length({{ value }}::text)::int8 + length({{ query }}){% endmacro %}

{% macro functions() %}
{% set a = compared("a") %}
{% call database.with_extension("fuzzystrmatch") %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("distance") }}(a text, b text, most float8) RETURNS float8 IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (octet_length({{ a }}) <= 255 OR length({{ a }}) <= 255) AND (octet_length(b) <= 255 OR length(b) <= 255)
            THEN levenshtein_less_equal({{ a }}, b, floor(least(most, 1e9))::int)
            ELSE fmindex.long_levenshtein({{ a }} COLLATE "C", b COLLATE "C", floor(least(most, 1e9))::int) END;
{% endcall %}
{% endmacro %}
