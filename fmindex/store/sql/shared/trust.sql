{# Whether an index can be trusted with a search, for this caller in this snapshot. #}

{# A table, its partitions and its inheritance children. Like a scan, and unlike pg_inherits,
   pg_partition_tree sees partitions that were attached after the snapshot. #}
CREATE OR REPLACE FUNCTION fmindex.family(root regclass) RETURNS SETOF oid STABLE
BEGIN ATOMIC
    WITH RECURSIVE heirs (id) AS (
        SELECT root::oid UNION SELECT i.inhrelid FROM pg_inherits i JOIN heirs h ON i.inhparent = h.id WHERE NOT i.inhdetachpending
    )
    SELECT h.id FROM heirs h UNION SELECT p.relid::oid FROM pg_partition_tree(root) p;
END;

CREATE OR REPLACE FUNCTION fmindex.trigger_names(index_name text) RETURNS name[] IMMUTABLE
RETURN ARRAY[
    {% for event in ["insert", "update", "delete"] %}'fmindex_' || index_name || '_{{ event }}'{{ "," if not loop.last }} {% endfor %}

]::name[];

{# For the table and each of its parts, all that must stay as it is for every write to reach the log. Any change to a
   trigger changes its xmin, so turning one off and on again shows. Our own table's oid shows an index that was dropped
   and made anew. A user's SQL function has a new xmin once it is replaced. #}
CREATE OR REPLACE FUNCTION fmindex.trigger_fingerprint(entry fmindex.catalog) RETURNS text[] {{ reads }} AS $body$
DECLARE
    log regclass := to_regclass(format('fmindex.%I', entry.name || '$pending'));
    shared text;
    parts oid[];
    triggers name[] := fmindex.trigger_names(entry.name);
BEGIN
    -- A subscription writes another server's images into our tables. Most tables have no parts, which is quick to see.
    SELECT concat(log::oid, EXISTS (SELECT FROM pg_subscription_rel s WHERE s.srrelid = log)),
           CASE WHEN c.relkind = 'r' AND NOT c.relhassubclass THEN ARRAY[c.oid] END
    INTO shared, parts FROM pg_class c WHERE c.oid = entry.relation;
    IF parts IS NULL THEN parts := ARRAY(SELECT f.id FROM fmindex.family(entry.relation) f (id) ORDER BY f.id); END IF;
    IF entry.metric LIKE 'sql:%' THEN
        shared := shared || ARRAY(
            SELECT concat_ws('/', p.oid, p.xmin) FROM pg_depend d JOIN pg_proc p ON p.oid = d.refobjid
            WHERE d.classid = 'pg_proc'::regclass AND d.refclassid = d.classid AND d.objid = to_regproc(format('fmindex.%I', entry.name || '$call'))
        )::text;
    END IF;
    RETURN ARRAY(
        SELECT concat_ws(' ', f.id, shared, (
            -- A snapshot from before a TRUNCATE or a rewrite may see rows, as after COPY FREEZE, but not their entries in the log.
            SELECT c.relfilenode = coalesce(pg_relation_filenode(c.oid), 0) FROM pg_class c WHERE c.oid = f.id
        ), ARRAY(
            SELECT concat_ws('/', t.oid, t.xmin, t.tgenabled) FROM pg_trigger t
            WHERE t.tgrelid = f.id AND t.tgname = ANY (triggers) ORDER BY t.tgname
        ), ARRAY(
            SELECT concat_ws('/', a.attnum, CASE WHEN a.attgenerated <> '' THEN (
                SELECT d.oid FROM pg_attrdef d WHERE d.adrelid = a.attrelid AND d.adnum = a.attnum
            ) END)
            FROM unnest(entry.column_names) WITH ORDINALITY c (name, place)
            JOIN pg_attribute a ON a.attrelid = f.id AND a.attname = c.name::name ORDER BY c.place
        ))
        FROM unnest(parts) f (id)
    );
END $body$;

{# The parts whose rows may have passed by the log between two fingerprints. #}
CREATE OR REPLACE FUNCTION fmindex.changed_parts(present text[], known text[]) RETURNS oid[] IMMUTABLE
RETURN ARRAY(SELECT split_part(w.part, ' ', 1)::oid FROM (SELECT unnest(present) EXCEPT SELECT unnest(known)) w (part));

{# A condition on the table that keeps the rows of these parts. Their bounds spare the others a scan, and are written
   in a style that any session reads back the same. #}
CREATE OR REPLACE FUNCTION fmindex.in_parts(parts oid[]) RETURNS text {{ reads }}
SET DateStyle = ISO SET IntervalStyle = iso_8601 SET extra_float_digits = 3 AS $body$
BEGIN
    RETURN (
        SELECT coalesce(string_agg(format('tableoid = %s AND %s', p.id, coalesce(pg_get_partition_constraintdef(p.id), 'true')), ' OR '), 'false')
        FROM unnest(parts) p (id)
    );
END $body$;

{# One changes with TRUNCATE, which fires no row trigger. Answers stay right, but the images should go. #}
CREATE OR REPLACE FUNCTION fmindex.files(root regclass) RETURNS text[] STABLE
RETURN ARRAY(SELECT concat(pg_relation_filenode(f.id)) FROM fmindex.family(root) f (id) ORDER BY f.id);

{# The policy on our tables: they show nothing to a role that cannot read all the rows that they came from. #}
CREATE OR REPLACE FUNCTION fmindex.may_read(index_name text) RETURNS boolean {{ reads }} AS $body$
BEGIN
    RETURN EXISTS (
        SELECT FROM fmindex.catalog e JOIN pg_class c ON c.oid = e.relation
        WHERE e.name = index_name AND NOT row_security_active(c.oid)
          AND has_schema_privilege(c.relnamespace, 'USAGE')
          AND (has_table_privilege(c.oid, 'SELECT') OR NOT EXISTS (
              SELECT FROM unnest(e.column_names, e.column_numbers) w (name, number)
              LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = w.number AND a.attname = w.name
              WHERE has_column_privilege(c.oid, a.attnum, 'SELECT') IS NOT TRUE
          ))
    );
END $body$;

{# Why a search must scan, or else which parts of the table it must take for pending. #}
CREATE OR REPLACE FUNCTION fmindex.inspect(index_name text, OUT scan_reason text, OUT unwatched oid[], OUT fit fmindex.fit)
{{ reads }} AS $body$
DECLARE
    entry fmindex.catalog;
    named regclass;
    present text[];
BEGIN
    SELECT * INTO entry FROM fmindex.catalog e WHERE e.name = index_name;
    IF has_schema_privilege(to_regnamespace(quote_ident(entry.table_schema)), 'USAGE') THEN
        named := to_regclass(format('%I.%I', entry.table_schema, entry.table_name));
    END IF;
    IF entry.name IS NULL THEN
        scan_reason := 'this snapshot is older than the index';
    ELSIF entry.format <> {{ format }} THEN
        scan_reason := 'its images have an earlier format: run fmindex reindex';
    ELSIF named IS DISTINCT FROM entry.relation THEN
        scan_reason := CASE
            WHEN (fmindex.locate(index_name)).relation IS NULL THEN 'the table is gone: make it again, or drop the index'
            WHEN named IS NULL AND NOT fmindex.may_read(index_name) THEN 'this role may not read the table'
            ELSE 'the table was renamed or replaced: run fmindex reindex'
        END;
    ELSIF row_security_active(named) THEN
        scan_reason := 'row-level security applies to this role';
    ELSIF NOT (has_table_privilege(named, 'SELECT') OR fmindex.may_read(index_name)) THEN
        scan_reason := 'this role may not read the indexed columns';
    ELSE
        SELECT * INTO fit FROM fmindex.fit f WHERE f.name = index_name;
        present := fmindex.trigger_fingerprint(entry);
        unwatched := '{}';
        IF present <> fit.trigger_fingerprint THEN unwatched := fmindex.changed_parts(present, fit.trigger_fingerprint); END IF;
        scan_reason := CASE
            WHEN fit.id IS NULL THEN 'not fitted yet: run fmindex reindex'
            WHEN fit.method IS NULL THEN 'there were no usable rows to fit: run fmindex reindex once there are'
            WHEN named::oid = ANY (unwatched)
                THEN 'the table, its triggers or the distance function changed, so images may be stale: run fmindex reindex'
        END;
    END IF;
END $body$;

{# The comment on the indexed column. On a table from `add`, it says how queries are treated. #}
CREATE OR REPLACE FUNCTION fmindex.comment_of(index_name text) RETURNS text {{ reads }} AS $body$
BEGIN
    RETURN (
        SELECT d.description FROM fmindex.catalog e
        JOIN pg_attribute a ON a.attrelid = e.relation AND a.attname = e.column_names[1]::name
        JOIN pg_description d ON d.objoid = a.attrelid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
        WHERE e.name = index_name
    );
END $body$;

{# What a process compares to know that an index is still the one that it opened. Each change to the definition stores a
   new random value, and the comment counts too. Every search reads this, so it is one query. #}
CREATE OR REPLACE FUNCTION fmindex.definition_token(index_name text) RETURNS text {{ reads }} AS $body$
BEGIN
    RETURN (
        SELECT concat_ws(' ', e.token, (
            SELECT hashtextextended(d.description, 0) FROM pg_description d
            WHERE d.objoid = e.relation AND d.classoid = 'pg_class'::regclass AND d.objsubid = e.column_numbers[1]
        )) FROM fmindex.catalog e WHERE e.name = index_name
    );
END $body$;

{# These two read tables that have policies, also for a caller who has set row_security = off. #}
CREATE OR REPLACE FUNCTION fmindex.entries() RETURNS SETOF fmindex.catalog {{ reads }} AS $body$
BEGIN
    RETURN QUERY TABLE fmindex.catalog;
END $body$;

CREATE OR REPLACE FUNCTION fmindex.fit_of(index_name text) RETURNS fmindex.fit {{ reads }} AS $body$
BEGIN
    RETURN (SELECT f FROM fmindex.fit f WHERE f.name = index_name);
END $body$;
