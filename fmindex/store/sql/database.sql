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

{% macro export_snapshot() %}SELECT pg_export_snapshot(), current_user::text, current_setting('row_security'){% endmacro %}
{% macro import_snapshot(id) %}SET TRANSACTION SNAPSHOT {{ id | literal }}{% endmacro %}

{# A name, to stand between U&" and ". It cannot be taken for a quote, a dollar quote or a blank. #}
{% macro escaped(name) -%}
{{ "replace(" * 5 }}{{ name }}::text{% for code in [92, 34, 36, 37, 39] %}, chr({{ code }}), chr(92) || '{{ "%04x" % code }}'){% endfor %}
{%- endmacro %}

{# Several statements as one. Their blanks are filled first: the schemas of extensions, and any that `blanks` selects. #}
{% macro script(body, blanks="") %}
DO $script$
DECLARE
    statements text := $statements${{ body }}$statements$;
    blank record;
BEGIN
    FOR blank IN SELECT e.extname::text AS name, {{ escaped("n.nspname") }} AS filling
                 FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
                 {{ "UNION ALL " ~ blanks if blanks }} LOOP
        statements := replace(statements, '%{' || blank.name || '}', blank.filling);
    END LOOP;
    EXECUTE statements;
END $script$
{%- endmacro %}

{% macro status() %}
SELECT * FROM fmindex.status WHERE name = coalesce(:name, name) ORDER BY name
{% endmacro %}
