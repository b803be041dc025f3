{# Finding an index's table, whatever it is called now. #}

{# An index belongs to names, so that it goes over to a table that is swapped in.
   Where the names lead nowhere, it follows its triggers to what was renamed. NULLs if that is gone too. #}
CREATE OR REPLACE FUNCTION fmindex.locate(index_name text, OUT relation regclass, OUT column_names text[])
{{ reads }} AS $body$
BEGIN
    SELECT c.oid, e.column_names INTO relation, column_names
    FROM fmindex.catalog e
    JOIN pg_namespace n ON n.nspname = e.table_schema::name
    JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = e.table_name::name
    WHERE e.name = index_name
      AND e.column_names <@ ARRAY(SELECT a.attname::text COLLATE "default" FROM pg_attribute a WHERE a.attrelid = c.oid);
    IF FOUND THEN RETURN; END IF;
    SELECT e.relation, ARRAY(
        SELECT a.attname::text FROM unnest(e.column_numbers) WITH ORDINALITY w (number, place)
        JOIN pg_attribute a ON a.attrelid = e.relation AND a.attnum = w.number ORDER BY w.place
    ) INTO relation, column_names
    FROM fmindex.catalog e JOIN pg_trigger t ON t.oid = e.trigger AND t.tgrelid = e.relation
    WHERE e.name = index_name;
END $body$;

{# A problem, unless `expected` names the index's metric, and then its table, column and key columns. #}
CREATE OR REPLACE FUNCTION fmindex.mismatch(index_name text, expected jsonb) RETURNS text STRICT {{ reads }} AS $body$
BEGIN
    RETURN (
        SELECT CASE
            WHEN e.metric <> expected ->> 0
                THEN format('The index "%s" has the metric %s, not %s: use that, or make it again.', index_name, e.metric, expected ->> 0)
            WHEN present <> expected - 0 THEN format(
                'The index "%s" is on the table, column and key %s, not %s: apply your migrations, or open it again.',
                index_name, present, expected - 0
            )
        END
        FROM fmindex.catalog e, fmindex.locate(index_name) l JOIN pg_class c ON c.oid = l.relation,
             to_jsonb(c.relname::text COLLATE "default" || l.column_names) present
        WHERE e.name = index_name
    );
END $body$;

{# With a schema for each tenant, a model's table may not be the one that the index is on. `row_type` is the table's,
   unless its name is also that of a built-in type. #}
CREATE OR REPLACE FUNCTION fmindex.require_table(index_name text, row_type regtype) RETURNS boolean {{ reads }} AS $body$
DECLARE
    read regclass := (SELECT nullif(t.typrelid, 0) FROM pg_type t WHERE t.oid = row_type);
    indexed regclass := (fmindex.locate(index_name)).relation;
BEGIN
    IF read <> indexed THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'The index "%s" is on %s, but the model reads %s: give each table an index of its own', index_name, indexed, read
        );
    END IF;
    RETURN true;
END $body$;

{# The rows under their present names, as SQL that gives the columns value, k1, k2 and so on. #}
CREATE OR REPLACE FUNCTION fmindex.source(index_name text) RETURNS text {{ reads }} AS $body$
BEGIN
    RETURN (
        SELECT format('SELECT %s FROM %s', string_agg(
            format('%I%s AS %s', c.name, CASE WHEN t.is_domain THEN format('::%I.%I', t.type_schema, t.type_name) END,
                   CASE c.place WHEN 1 THEN 'value' ELSE 'k' || (c.place - 1) END), ', ' ORDER BY c.place
        ), l.relation)
        FROM fmindex.catalog e, fmindex.locate(index_name) l, unnest(l.column_names) WITH ORDINALITY c (name, place),
             jsonb_to_record(e.column_types -> (c.place::int - 1)) t (is_domain boolean, type_schema text, type_name text)
        WHERE e.name = index_name
        GROUP BY l.relation
    );
END $body$;

{# Whether row-level security applies to the caller on the index's table. Every search asks, so the usual case, in which
   the table still has its name, is settled first. #}
CREATE OR REPLACE FUNCTION fmindex.is_restricted(index_name text) RETURNS boolean {{ reads }} AS $body$
DECLARE
    indexed oid := (
        SELECT c.oid FROM fmindex.catalog e JOIN pg_class c ON c.oid = e.relation
        WHERE e.name = index_name AND c.relname = e.table_name::name AND c.relnamespace = to_regnamespace(quote_ident(e.table_schema))
    );
BEGIN
    IF indexed IS NULL THEN indexed := (fmindex.locate(index_name)).relation; END IF;
    RETURN row_security_active(indexed) IS TRUE;
END $body$;

CREATE OR REPLACE FUNCTION fmindex.is_renamed(index_name text) RETURNS boolean {{ reads }} AS $body$
BEGIN
    RETURN NOT EXISTS (
        SELECT FROM fmindex.catalog e, fmindex.locate(index_name) l JOIN pg_class c ON c.oid = l.relation
        WHERE e.name = index_name AND c.relname = e.table_name::name AND l.column_names = e.column_names
          AND c.relnamespace = to_regnamespace(quote_ident(e.table_schema))
    );
END $body$;
