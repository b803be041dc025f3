{# The twin of mapping/letters.py. #}
{% macro declare() %}
    groups int[]; counts float8[]; letter text; slot int;
{% endmacro %}

{% macro probe(whole) %}
    {% set point = "left(" ~ whole ~ ", " ~ limits.LENGTH ~ ")" %}
    SELECT o.numbers INTO groups FROM {{ ix.qualified("parameter") }} o WHERE o.name = 'groups';
    counts := length({{ point }}) / float8 '2' || array_fill(float8 '0', ARRAY[(SELECT max(g) + 1 FROM unnest(groups) g)]);
    FOREACH letter IN ARRAY string_to_array({{ point }}, NULL) LOOP
        slot := groups[ascii(letter) % cardinality(groups) + 1] + 2;
        counts[slot] := counts[slot] + 0.5;
    END LOOP;
    head := fmindex.as_cube(counts);
    image := head;
{% endmacro %}
