-- Where nodes were left on the screen. It stays on this machine, outside every hash, and holds no memory text:
-- `scene` is a digest of what was being looked at.
CREATE TABLE place (
    scene TEXT NOT NULL, id TEXT NOT NULL, x DOUBLE PRECISION NOT NULL, y DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (scene, id)
);
