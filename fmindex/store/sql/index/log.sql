{% import "index/parts.sql" as p with context %}
{% macro key_of(row) %}{% for key in ix.keys %}({{ row }}).{{ key.name }}{{ ", " if not loop.last }}{% endfor %}{% endmacro %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("log") }}() RETURNS trigger
SECURITY DEFINER LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = on AS $body$
-- Logs the key of a row that was written. Nothing here may fail that write, whatever has been renamed.
-- The arguments are the oids of the log and of the indexed table, and the numbers of the key's columns.
DECLARE
    named_log regclass := to_regclass({{ ix.as_text("pending") }});
    log regclass := coalesce(named_log, TG_ARGV[0]::oid);
    indexed oid := TG_ARGV[1];
    may_log_key boolean;
    has_new_key boolean;
    unlogged text;
BEGIN
    BEGIN
        may_log_key := named_log IS NOT NULL
            -- The key's columns must still have the names that are used below.
            {% for key in ix.keys %}
            AND (pg_identify_object_as_address('pg_class'::regclass, indexed, TG_ARGV[{{ loop.index + 1 }}]::int)).object_names[3] = {{ key.name_as_literal }}
            {% endfor %}
            -- The log must not show its owner a row that the table hides from that role.
            AND (has_table_privilege(indexed, 'SELECT') AND NOT row_security_active(indexed) OR row_security_active(log));
        has_new_key := record_image_ne(ROW({{ key_of("OLD") }}), ROW({{ key_of("NEW") }}));
    EXCEPTION WHEN OTHERS THEN
        may_log_key := false;
    END;

    IF may_log_key IS NOT TRUE THEN
        -- Searches now scan, and the next reindex maps every row.
        EXECUTE format('INSERT INTO %s (logged_at, is_lost) VALUES (now(), true)', log);
    ELSE
        IF TG_OP = 'DELETE' OR TG_OP = 'UPDATE' AND has_new_key THEN
            INSERT INTO {{ ix.qualified("pending") }} VALUES ({{ key_of("OLD") }}, now());
        END IF;
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO {{ ix.qualified("pending") }} VALUES ({{ key_of("NEW") }}, now());
        END IF;
    END IF;
    -- The trigger's WHEN clause counted this row as unlogged.
    unlogged := set_config({{ p.unlogged_setting("log") }}, greatest({{ p.unlogged_rows("log") }} - 1, 0)::text, true);
    RETURN NULL;
END $body$;
