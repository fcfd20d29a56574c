name: waggle fsck
description: Check that .abhi memory files are whole, free of credentials and, if you wish, settled and signed.
inputs:
  paths:
    description: Files or folders to check, one on each line.
    default: .
  secrets:
    description: Fail on a credential in any field.
    default: "true"
  no-conflicts:
    description: Fail on an open conflict.
    default: "false"
  trusted-keys:
    description: A file of public keys. If given, one of them must have signed each file.
    default: ""
  passphrase:
    description: The passphrase of encrypted files. Pass it from a repository secret.
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/waggle"
        "$RUNNER_TEMP"/waggle/[bS]*/python -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        SECRETS: ${{ inputs.secrets }}
        NO_CONFLICTS: ${{ inputs.no-conflicts }}
        TRUSTED_KEYS: ${{ inputs.trusted-keys }}
        WAGGLE_PASSPHRASE: ${{ inputs.passphrase }}
      run: |
        options=(--format github)
        if [ "$SECRETS" = true ]; then options+=(--secrets); fi
        if [ "$NO_CONFLICTS" = true ]; then options+=(--no-conflicts); fi
        if [ -n "$TRUSTED_KEYS" ]; then options+=(--require-signature --trusted-keys "$TRUSTED_KEYS"); fi
        paths=()
        while IFS= read -r path; do
          if [ -n "$path" ]; then paths+=("$path"); fi
        done <<< "${PATHS:-.}"
        "$RUNNER_TEMP"/waggle/[bS]*/waggle fsck "${options[@]}" -- "${paths[@]}"
