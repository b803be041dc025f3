{% import "index/parts.sql" as p with context %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("log") }}() RETURNS trigger
SECURITY DEFINER LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = on AS $body$
-- Logs the key of a row that was written. Its arguments are the indexed table's oid, and the numbers of the key's columns.
DECLARE
    before {{ ix.qualified("pending") }};
    after {{ ix.qualified("pending") }};
    may_log_key boolean;
    unlogged text;
BEGIN
    -- Nothing here may fail the write.
    BEGIN
        may_log_key :=
            -- The key's columns must still have the names that are used below.
            {% for key in ix.keys %}
            (pg_identify_object_as_address('pg_class'::regclass, TG_ARGV[0]::oid, TG_ARGV[{{ loop.index }}]::int)).object_names[3] = {{ key.name_as_literal }} AND
            {% endfor %}
            -- The log must not show its owner a row that the table hides from that role.
            (has_table_privilege(TG_ARGV[0]::oid, 'SELECT') AND NOT row_security_active(TG_ARGV[0]::oid)
             OR row_security_active({{ ix.regclass("pending") }}));
        IF may_log_key THEN
            {% for key in ix.keys %}
            before.{{ key.alias }} := (OLD).{{ key.name }};
            after.{{ key.alias }} := (NEW).{{ key.name }};
            {% endfor %}
        END IF;
    EXCEPTION WHEN OTHERS THEN
        may_log_key := false;
    END;

    IF may_log_key IS NOT TRUE THEN
        -- Searches now scan, and the next reindex maps every row.
        INSERT INTO {{ ix.qualified("pending") }} (logged_at, is_lost) VALUES (now(), true);
    ELSE
        IF TG_OP = 'DELETE' OR TG_OP = 'UPDATE' AND record_image_ne(before, after) THEN
            INSERT INTO {{ ix.qualified("pending") }} VALUES ({{ p.keys("before.") }}, now());
        END IF;
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO {{ ix.qualified("pending") }} VALUES ({{ p.keys("after.") }}, now());
        END IF;
    END IF;
    -- The trigger's WHEN clause counted this row as unlogged.
    unlogged := set_config({{ ix.unlogged_setting }}, greatest({{ ix.unlogged_rows }} - 1, 0)::text, true);
    RETURN NULL;
END $body$;
