{% import "index/parts.sql" as p with context %}

{# The tables that need the triggers, and those that have them but should not. Partitions get them from their parent. #}
{% macro watched() %}
WITH root AS (SELECT t.typrelid AS id FROM pg_type t WHERE t.oid = pg_typeof(NULL::{{ ix.table }})),
family AS (SELECT f.id FROM root, fmindex.family(root.id) f (id))
SELECT c.oid::regclass::text AS relation, c.relname AS name, c.relkind = 'f' AS is_foreign, c.oid IN (TABLE family) AS belongs,
       c.relispartition AND c.oid <> (TABLE root) AS inherits_triggers, (TABLE root) AS root,
       (SELECT count(*) FROM pg_trigger t
        WHERE t.tgrelid = c.oid AND t.tgname = ANY (fmindex.trigger_names({{ ix.name }})) AND t.tgenabled = 'A') = 3
       -- A new expression for a virtual column may read other columns than the trigger compares.
       AND (c.relispartition AND c.oid <> (TABLE root) OR fmindex.stored_inputs((TABLE root), {{ ix.value.name_as_literal }}) <@ ARRAY(
           SELECT a.attname FROM pg_trigger t
           JOIN pg_depend d ON d.classid = 'pg_trigger'::regclass AND d.objid = t.oid AND d.refclassid = 'pg_class'::regclass
           JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
           WHERE t.tgrelid = c.oid AND t.tgname = ANY (fmindex.trigger_names({{ ix.name }}))
       )) AS has_triggers
FROM pg_class c
WHERE c.oid IN (
    TABLE family UNION
    SELECT t.tgrelid FROM pg_trigger t WHERE t.tgname = ANY (fmindex.trigger_names({{ ix.name }})) AND t.tgparentid = 0
)
ORDER BY belongs, c.oid
{% endmacro %}

{% macro add() %}
{% set key_names %}ARRAY[{{ ix.keys | map(attribute="name_as_literal") | join(", ") }}]::name[]{% endset %}
DO $body$
DECLARE
    part record;
    arguments text;
    has_changed text;
    -- The WHEN clause runs as each row is written, but the function only at the end of the statement. In between, the row
    -- is counted as unlogged, so that a search from inside that statement scans. The clause names the log, so whoever
    -- drops the log drops the triggers too, and no write fails.
    count_row constant text := $sql$set_config({{ p.unlogged_setting() }}, ({{ p.unlogged_rows() }} + 1)::text, true) IS NOT NULL$sql$;
BEGIN
    FOR part IN {{ watched() }} LOOP
        CONTINUE WHEN part.belongs AND part.inherits_triggers;
        SELECT concat_ws(', ', {{ ix.regclass("pending") }}::oid, part.root,
                         string_agg(a.attnum::text, ', ' ORDER BY array_position({{ key_names }}, a.attname))) INTO arguments
        FROM pg_attribute a WHERE a.attrelid = part.root AND a.attname = ANY ({{ key_names }});
        -- Record images compare for every type, and tell apart values that are merely equal. A virtual column is never
        -- computed here, as that may fail, but it is named, so that PostgreSQL keeps it from being dropped or retyped.
        SELECT format('record_image_ne(ROW(%s), ROW(%s)) OR (false AND old.%I IS NULL)', string_agg(format('old.%I', c.name), ', '),
                      string_agg(format('new.%I', c.name), ', '), {{ ix.value.name_as_literal }}) INTO has_changed
        FROM unnest({{ key_names }} || fmindex.stored_inputs(part.root, {{ ix.value.name_as_literal }})) c (name);
        {% for event in ["insert", "update", "delete"] %}
        IF part.belongs THEN
            EXECUTE format($sql$
                CREATE OR REPLACE TRIGGER {{ ix.trigger(event) }} AFTER {{ event | upper }} ON %1$s FOR EACH ROW
                WHEN (CASE WHEN %2$s THEN %3$s END) EXECUTE FUNCTION {{ ix.qualified("log") }}(%4$s);
                ALTER TABLE %1$s ENABLE ALWAYS TRIGGER {{ ix.trigger(event) }}
            $sql$, part.relation, {{ "has_changed" if event == "update" else "'true'" }}, count_row, arguments);
        ELSE
            EXECUTE format($sql$DROP TRIGGER IF EXISTS {{ ix.trigger(event) }} ON %s $sql$, part.relation);
        END IF;
        {% endfor %}
    END LOOP;
END $body$;
{% endmacro %}
