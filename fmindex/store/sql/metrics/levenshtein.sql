{% set query_type, public_type, point, read = "text", "text", "query", "query := sent;" %}
{% set has_pieces = true %}

{% macro from_public(query) %}{{ query }}{% endmacro %}

{% macro functions() %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("distance") }}(a text, b text, most float8) RETURNS float8 IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (octet_length(a) <= 255 OR length(a) <= 255) AND (octet_length(b) <= 255 OR length(b) <= 255)
            THEN {{ fuzzystrmatch }}.levenshtein_less_equal(a, b, floor(least(most, 1e9))::int)
            ELSE fmindex.long_levenshtein(a COLLATE "C", b COLLATE "C", floor(least(most, 1e9))::int) END;
{% endmacro %}
