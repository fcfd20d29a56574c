- id: waggle-fsck
  name: waggle fsck
  description: Check that .abhi memory files are whole and hold no credentials.
  entry: waggle fsck --secrets
  language: python
  files: '(?i)\.abhi$'
