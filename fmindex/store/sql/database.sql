{# Statements about the database as a whole. #}

{% macro setting() %}SELECT current_setting(:name){% endmacro %}
{% macro set_locally() %}SELECT set_config(:name, :value, true){% endmacro %}

{# If the job dies or its line breaks, the server must soon let go of its locks. Not every system can tell the first. #}
{% macro watch_the_client() %}
DO $watch$ BEGIN
    PERFORM set_config('tcp_keepalives_idle', '60', true), set_config('tcp_keepalives_interval', '10', true);
    BEGIN
        SET LOCAL client_connection_check_interval = '1s';
    EXCEPTION WHEN invalid_parameter_value THEN NULL;
    END;
END $watch$
{% endmacro %}

{% macro export_snapshot() %}SELECT pg_export_snapshot(), current_user::text{% endmacro %}
{% macro import_snapshot(id) %}SET TRANSACTION SNAPSHOT {{ id | literal }}{% endmacro %}

{# Several statements as one. #}
{% macro script(statements) -%}
DO $script$ BEGIN EXECUTE $statements${{ statements }}$statements$; END $script$
{%- endmacro %}

{# Runs the statements of the call block with an extension's schema on the search_path. Whatever they define must be
   bound at once, so that readers need no rights on that schema, and the extension is free to move. #}
{% macro with_extension(name) %}
DO $extension$ DECLARE usual text := current_setting('search_path'); BEGIN
PERFORM set_config('search_path', format('pg_catalog, %s, pg_temp', extnamespace::regnamespace), true) FROM pg_extension WHERE extname = '{{ name }}';
{{ caller() }}
PERFORM set_config('search_path', usual, true);
END $extension$;
{% endmacro %}

{# The distances from places to others, which come as latitude, longitude, latitude, longitude and so on. #}
{% macro haversines() %}
SELECT array_send(ARRAY(
    SELECT coalesce(fmindex.haversine(ARRAY[p.numbers[at + 2], p.numbers[at + 3]], ARRAY[p.numbers[at], p.numbers[at + 1]]), 'NaN')
    FROM generate_series(1, cardinality(p.numbers), 4) at
)) FROM (SELECT CAST(CAST(:numbers AS text) AS float8[]) OFFSET 0) p (numbers)
{% endmacro %}

{% macro status() %}
SELECT * FROM fmindex.status WHERE name = coalesce(:name, name) ORDER BY name
{% endmacro %}
