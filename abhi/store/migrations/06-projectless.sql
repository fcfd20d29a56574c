-- Version 0.1.0 recalled every node without a project in all projects. Note those nodes, so that the ones that were
-- meant to apply everywhere can be given the project `*` when memory is first read in a project.
INSERT INTO setting SELECT 'projectless/' || id, '' FROM node WHERE live AND project = '';
