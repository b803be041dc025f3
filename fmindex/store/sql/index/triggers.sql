{# The tables that need the triggers, and those that have them but should not. Partitions get them from their parent. #}
{% macro watched() %}
WITH root AS (SELECT t.typrelid AS id FROM pg_type t WHERE t.oid = pg_typeof(NULL::{{ ix.table }})),
family AS (SELECT f.id FROM root, fmindex.family(root.id) f (id))
SELECT c.oid::regclass::text AS relation, c.relname AS name, c.relkind = 'f' AS is_foreign, c.oid IN (TABLE family) AS belongs,
       c.relispartition AND c.oid <> (TABLE root) AS inherits_triggers,
       (SELECT count(*) FROM pg_trigger t
        WHERE t.tgrelid = c.oid AND t.tgname = ANY (fmindex.trigger_names({{ ix.name }})) AND t.tgenabled = 'A') = 3 AS wired
FROM pg_class c
WHERE c.oid IN (
    TABLE family UNION
    SELECT t.tgrelid FROM pg_trigger t WHERE t.tgname = ANY (fmindex.trigger_names({{ ix.name }})) AND t.tgparentid = 0
)
ORDER BY belongs, c.oid
{% endmacro %}

{% macro key(row) %}{% for key in ix.keys %}{{ row }}.{{ key.name }}{{ ", " if not loop.last }}{% endfor %}{% endmacro %}
{% macro log(row) %}{{ ix.log }}({{ key(row) }}){% endmacro %}

{# The WHEN clause does the logging, and is always false. Unlike a function's body it follows renamed columns,
   goes away with the table, and runs as each row is written, so a later row of the same statement finds it. #}
{% macro add() %}
{% set on_update %}
    CASE WHEN record_image_ne(ROW({{ key("old") }}), ROW({{ key("new") }})) THEN {{ log("old") }} OR {{ log("new") }}
         WHEN record_image_ne(ROW(old.{{ ix.value.name }}), ROW(new.{{ ix.value.name }})) THEN {{ log("new") }}
         ELSE false END
{% endset %}
DO $body$ DECLARE part record; BEGIN
    FOR part IN {{ watched() }} LOOP
        CONTINUE WHEN part.belongs AND part.inherits_triggers;
        {% for event, condition in [("insert", log("new")), ("update", on_update), ("delete", log("old"))] %}
        EXECUTE format(CASE WHEN part.belongs THEN $sql$
            CREATE OR REPLACE TRIGGER {{ ix.trigger(event) }} AFTER {{ event | upper }} ON %1$s
            FOR EACH ROW WHEN ({{ condition }}) EXECUTE FUNCTION fmindex_private.nothing();
            ALTER TABLE %1$s ENABLE ALWAYS TRIGGER {{ ix.trigger(event) }}
        $sql$ ELSE $sql$DROP TRIGGER IF EXISTS {{ ix.trigger(event) }} ON %1$s $sql$ END, part.relation);
        {% endfor %}
    END LOOP;
END $body$;
{% endmacro %}
