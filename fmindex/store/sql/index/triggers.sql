{# The WHEN clause does the logging, and is always false. Unlike a function's body it follows renamed columns,
   goes away with the table, and runs as each row is written, so a later row of the same statement finds it. #}
{% macro key(row) %}{% for key in ix.keys %}{{ row }}.{{ key.name }}{{ ", " if not loop.last }}{% endfor %}{% endmacro %}
{% macro log(row) %}{{ ix.log }}({{ key(row) }}){% endmacro %}
{% set on_update %}
    CASE WHEN record_image_ne(ROW({{ key("old") }}), ROW({{ key("new") }})) THEN {{ log("old") }} OR {{ log("new") }}
         WHEN record_image_ne(ROW(old.{{ ix.value.name }}), ROW(new.{{ ix.value.name }})) THEN {{ log("new") }}
         ELSE false END
{% endset %}

{% for table in watched %}
{% for event, condition in [("insert", log("new")), ("update", on_update), ("delete", log("old"))] %}
{% if table.belongs %}
CREATE OR REPLACE TRIGGER {{ ix.trigger(event) }} AFTER {{ event | upper }} ON {{ table.name }}
FOR EACH ROW WHEN ({{ condition }}) EXECUTE FUNCTION fmindex_private.nothing();
ALTER TABLE {{ table.name }} ENABLE ALWAYS TRIGGER {{ ix.trigger(event) }};
{% else %}
DROP TRIGGER IF EXISTS {{ ix.trigger(event) }} ON {{ table.name }};
{% endif %}
{% endfor %}
{% endfor %}
