{# For metrics whose values must all have one length. #}
{% import "index/parts.sql" as p with context %}

{# `own` is the query's length, and `of_row` that of s.value. #}
{% macro require_length(own, of_row, units) %}
    SELECT o.shape[1] INTO length FROM {{ ix.qualified("parameter") }} o WHERE o.name = 'origin' AND scan_reason IS NULL;
    IF length IS DISTINCT FROM {{ own }} THEN
        -- The fit's word is final unless most rows may have changed since.
        IF scan_reason IS NOT NULL OR 2 * pending >= usable THEN
            scan_reason := coalesce(scan_reason, 'the rows have changed their length: run fmindex reindex');
            length := nullif(coalesce({{ ix.value.length }}, fmindex.usual_length(
                'SELECT {{ of_row }} FROM (' || coalesce(fmindex.source({{ ix.name }}), $sql${{ p.source() }}$sql$) || ') s', {{ own }},
                CASE WHEN is_restricted THEN callers_path END
            )), {{ own }});
        END IF;
        IF length IS NOT NULL THEN
            problem := format('The query has %s {{ units }}, but the rows of index "%s" have %s: pass as many.', {{ own }}, {{ ix.name }}, length);
            EXIT checks;
        END IF;
    END IF;
{% endmacro %}
