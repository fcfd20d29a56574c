- id: waggle-fsck
  name: waggle fsck
  description: Check .waggle notes and .abhi files. It installs little, and names any encrypted file that it skips.
  entry: waggle fsck --secrets --skip-encrypted
  language: python
  additional_dependencies: ["--no-deps", "--no-compile", "--requirement=tools/requirements-fsck.txt"]
  files: '(?i)\.abhi$|(^|/)\.waggle/'
  types_or: [file, symlink]
  types: []
  require_serial: true
  verbose: true
- id: waggle-fsck-full
  name: waggle fsck
  description: The same with all of Waggle installed, for encrypted or signed files, and for contradictions.
  entry: waggle fsck --secrets --skip-encrypted
  language: python
  files: '(?i)\.abhi$|(^|/)\.waggle/'
  types_or: [file, symlink]
  types: []
  require_serial: true
  verbose: true
