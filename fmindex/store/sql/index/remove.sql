{# Removing an index, or parts of it. Only `contents` needs to know more of the index than its name. #}

{# None of this cascades to the public functions, so a user's view on one stops the drop, and is not lost. #}
{% macro public_functions() %}
DO $body$ DECLARE own record; BEGIN
    FOR own IN SELECT * FROM fmindex.functions_of({{ ix.name }}) f WHERE f.is_public LOOP
        EXECUTE format('DROP FUNCTION %s', own.function);
    END LOOP;
END $body$;
{% endmacro %}

{# This makes way for functions with other parameters or results. The function of the triggers stays. #}
{% macro internal_functions() %}
DO $body$
DECLARE
    own record;
    usual text := current_setting('check_function_bodies');
BEGIN
    -- The public functions get empty bodies meanwhile, so that the drop cannot cascade to them.
    PERFORM set_config('check_function_bodies', 'off', true);
    FOR own IN SELECT * FROM fmindex.functions_of({{ ix.name }}) f WHERE f.is_public LOOP
        EXECUTE format($sql$CREATE OR REPLACE FUNCTION fmindex.%I(%s) RETURNS %s LANGUAGE sql AS ''$sql$,
                       own.name, pg_get_function_arguments(own.function), pg_get_function_result(own.function));
    END LOOP;
    PERFORM set_config('check_function_bodies', usual, true);
    FOR own IN SELECT string_agg(f.function::text, ', ') AS functions FROM fmindex.functions_of({{ ix.name }}) f
               WHERE NOT f.is_public AND pg_get_function_result(f.function) <> 'trigger' HAVING count(*) > 0 LOOP
        EXECUTE format('DROP FUNCTION %s', own.functions);
    END LOOP;
END $body$;
{% endmacro %}

{# What an earlier format had made. The migration that ended that format left a function to drop it. #}
{% macro earlier_format() %}
DO $body$ DECLARE earlier int := (SELECT e.format FROM fmindex.catalog e WHERE e.name = {{ ix.name }}); BEGIN
    IF earlier < {{ format }} THEN EXECUTE format('SELECT fmindex.drop_format_%s($1)', earlier) USING {{ ix.name }}::text; END IF;
END $body$;
{% endmacro %}

{% macro everything() %}
{{ public_functions() }}
{{ earlier_format() }}
DELETE FROM fmindex.catalog WHERE name = {{ ix.name }};
{{ internal_functions() }}
DROP FUNCTION IF EXISTS {{ ix.qualified("log") }} CASCADE;
DROP VIEW IF EXISTS {{ ix.qualified("leaves") }};
DO $body$ DECLARE own record; BEGIN
    FOR own IN SELECT * FROM fmindex.tables_of({{ ix.name }}) LOOP EXECUTE format('DROP TABLE %s', own.relation); END LOOP;
END $body$;
DROP TYPE IF EXISTS {{ ix.public("key") }};
{% endmacro %}

{# DELETE, since TRUNCATE would take the rows from older snapshots too. #}
{% macro contents() %}
{% import "index/plugins.sql" as plugins with context %}
{% for table in plugins.tables %}
DELETE FROM {{ ix.qualified(table) }};
{% endfor %}
DELETE FROM fmindex.fit WHERE name = {{ ix.name }};
{% endmacro %}
