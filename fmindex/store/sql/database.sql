{# Statements about the database as a whole. #}

{% macro setting() %}SELECT current_setting(:name){% endmacro %}
{% macro set_locally() %}SELECT set_config(:name, :value, true){% endmacro %}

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
