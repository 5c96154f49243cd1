-- A store as version 1 wrote it, with a row of each kind. Never edit it: every later version must
-- open it.
PRAGMA application_id = 1196709188;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE aliases (
  owner INTEGER NOT NULL, digest TEXT NOT NULL, environment TEXT NOT NULL,
  key TEXT NOT NULL, created_us INTEGER NOT NULL,
  PRIMARY KEY (owner, digest, environment)) WITHOUT ROWID;
INSERT INTO "aliases" VALUES(1000,'d','here','0000000000000000000000000000000000000000000000000000000000000001',1700000000000000);
CREATE TABLE answers (
  key TEXT NOT NULL, owner INTEGER NOT NULL, published INTEGER NOT NULL,
  settled INTEGER NOT NULL, answer TEXT NOT NULL, PRIMARY KEY (key, owner),
  FOREIGN KEY (key, owner) REFERENCES results (key, owner) ON DELETE CASCADE
) WITHOUT ROWID;
INSERT INTO "answers" VALUES('0000000000000000000000000000000000000000000000000000000000000001',1000,0,1,'{"id":"399f215594b4","verified":true,"has_image":true,"search":{"effort":"settled","tried":2},"best":{"parameters":{"block":96},"block":[96,1,1],"grid":[8,1,1],"time_us":2.5}}');
CREATE TABLE details (
  number INTEGER PRIMARY KEY REFERENCES results ON DELETE CASCADE,
  request TEXT NOT NULL, candidates TEXT NOT NULL, image BLOB);
INSERT INTO "details" VALUES(1,'{}','[{"parameters":{"block":96},"carveout":-1,"status":"ok","time_us":2.5},{"parameters":{"block":7},"carveout":-1,"status":"fault","reason":"bad address"},{"parameters":{"block":9},"carveout":-1,"status":"skipped","reason":"slow"}]',X'0001');
CREATE TABLE hints (
  number INTEGER PRIMARY KEY, owner INTEGER NOT NULL, id TEXT NOT NULL,
  content TEXT NOT NULL, kernel TEXT NOT NULL, device TEXT NOT NULL,
  created_us INTEGER NOT NULL, publisher INTEGER, bytes INTEGER NOT NULL,
  hint TEXT NOT NULL);
INSERT INTO "hints" VALUES(1,1000,'d22ce33a9961708da5308fe130610611','9a6dedee825d7dede5038afc88ff28ab224e4387bb1da8d58c6739bd0cf0ad06','saxpy','',1700000000000000,NULL,444,'{"kernel":"saxpy","candidates":[{"parameters":{"block":5}}]}');
CREATE TABLE results (
  number INTEGER PRIMARY KEY, owner INTEGER NOT NULL, key TEXT NOT NULL, id TEXT NOT NULL,
  kernel TEXT NOT NULL, shape TEXT NOT NULL, device TEXT NOT NULL, driver TEXT NOT NULL,
  toolkit TEXT NOT NULL, created_us INTEGER NOT NULL, pin INTEGER NOT NULL,
  publisher INTEGER, disturbed INTEGER NOT NULL, effort INTEGER NOT NULL,
  tried INTEGER NOT NULL, content TEXT NOT NULL, bytes INTEGER NOT NULL,
  summary TEXT NOT NULL);
INSERT INTO "results" VALUES(1,1000,'0000000000000000000000000000000000000000000000000000000000000001','399f215594b4b5cd90e76a3a99d31e2d','saxpy','s','GPU A','580.1','13.0',1700000000000000,0,NULL,0,1,2,'f98235d011aafdf38c5eaa24830d94e9402cb583d8361b780bb6275c3e6da3ce',1540,'{"key":"0000000000000000000000000000000000000000000000000000000000000001","shape":"s","kernel":"saxpy","problem":{"n":1},"verified":true,"has_image":true,"device":{"name":"GPU A","arch":"sm_90","sm_count":132},"driver":"580.1","toolkit":"13.0","best":{"parameters":{"block":96},"block":[96,1,1],"grid":[8,1,1],"time_us":2.5},"search":{"effort":"settled","tried":2}}');
CREATE TABLE trials (
  number INTEGER PRIMARY KEY, owner INTEGER NOT NULL, key TEXT NOT NULL,
  created_us INTEGER NOT NULL, bytes INTEGER NOT NULL, candidates TEXT NOT NULL);
INSERT INTO "trials" VALUES(1,1000,'0000000000000000000000000000000000000000000000000000000000000002',1700000000000000,240,'[{"parameters":{"block":32},"time_us":3.5}]');
CREATE TABLE usage (
  owner INTEGER PRIMARY KEY, results INTEGER NOT NULL DEFAULT 0,
  hints INTEGER NOT NULL DEFAULT 0, trials INTEGER NOT NULL DEFAULT 0,
  aliases INTEGER NOT NULL DEFAULT 0, bytes INTEGER NOT NULL DEFAULT 0);
INSERT INTO "usage" VALUES(1000,1,1,1,1,2224);
CREATE UNIQUE INDEX results_by_key ON results (key, owner);
CREATE UNIQUE INDEX results_by_id ON results (id);
CREATE INDEX results_by_age ON results (created_us, key, owner);
CREATE INDEX results_by_kernel ON results
  (kernel, created_us, owner, publisher, shape, device);
CREATE INDEX aliases_by_age ON aliases (owner, created_us);
CREATE INDEX trials_by_key ON trials (owner, key);
CREATE UNIQUE INDEX hints_by_id ON hints (id);
CREATE UNIQUE INDEX hints_by_content ON hints (content, owner);
CREATE INDEX hints_by_kernel ON hints (kernel);
CREATE TRIGGER results_added AFTER INSERT ON results BEGIN
  INSERT INTO usage (owner) VALUES (new.owner) ON CONFLICT DO NOTHING;
  UPDATE usage SET results = results + 1, bytes = bytes + new.bytes
    WHERE owner = new.owner;
END;
CREATE TRIGGER results_removed AFTER DELETE ON results BEGIN
  UPDATE usage SET results = results - 1, bytes = bytes - old.bytes
    WHERE owner = old.owner;
END;
CREATE TRIGGER hints_added AFTER INSERT ON hints BEGIN
  INSERT INTO usage (owner) VALUES (new.owner) ON CONFLICT DO NOTHING;
  UPDATE usage SET hints = hints + 1, bytes = bytes + new.bytes
    WHERE owner = new.owner;
END;
CREATE TRIGGER hints_removed AFTER DELETE ON hints BEGIN
  UPDATE usage SET hints = hints - 1, bytes = bytes - old.bytes
    WHERE owner = old.owner;
END;
CREATE TRIGGER trials_added AFTER INSERT ON trials BEGIN
  INSERT INTO usage (owner) VALUES (new.owner) ON CONFLICT DO NOTHING;
  UPDATE usage SET trials = trials + 1, bytes = bytes + new.bytes
    WHERE owner = new.owner;
END;
CREATE TRIGGER trials_removed AFTER DELETE ON trials BEGIN
  UPDATE usage SET trials = trials - 1, bytes = bytes - old.bytes
    WHERE owner = old.owner;
END;
CREATE TRIGGER aliases_added AFTER INSERT ON aliases BEGIN
  INSERT INTO usage (owner) VALUES (new.owner) ON CONFLICT DO NOTHING;
  UPDATE usage SET aliases = aliases + 1, bytes = bytes + 0
    WHERE owner = new.owner;
END;
CREATE TRIGGER aliases_removed AFTER DELETE ON aliases BEGIN
  UPDATE usage SET aliases = aliases - 1, bytes = bytes - 0
    WHERE owner = old.owner;
END;
COMMIT;
