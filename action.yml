name: waggle fsck
description: Check a repository's .waggle notes and .abhi files, and show how a pull request changes them.
inputs:
  paths:
    description: Files or folders to check, one on each line.
    default: .
  secrets:
    description: Fail on a credential in any field. Notes also follow their policy.
    default: "true"
  no-conflicts:
    description: Fail on an open conflict. Notes also follow their policy.
    default: "false"
  allow:
    description: The ids of records whose secrets are meant to be there, with spaces or lines between.
    default: ""
  against:
    description: The commit to compare with, whose policy applies. By default, the pull request's target.
    default: ${{ github.event.pull_request.base.sha }}
  trusted-keys:
    description: A file of public keys. If given, one of them must have signed each .abhi file.
    default: ""
  passphrase:
    description: The passphrase of encrypted files. Pass it from a repository secret.
    default: ""
  identity:
    description: What `waggle key export --secret` prints, to open encrypted files. Pass it from a repository secret.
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
        "$PYTHON" -I -m venv --without-pip "$RUNNER_TEMP/waggle"
        "$PYTHON" -I -m pip --python "$RUNNER_TEMP/waggle" install --quiet --no-compile --no-deps \
          "$GITHUB_ACTION_PATH" --requirement "$GITHUB_ACTION_PATH/tools/requirements-fsck.txt"
        # No check of files reads the models' weights. A search for contradictions installs Waggle again, whole.
        find "$RUNNER_TEMP/waggle" -path '*/abhi/*.npz' -delete
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PATHS: ${{ inputs.paths }}
        SECRETS: ${{ inputs.secrets }}
        NO_CONFLICTS: ${{ inputs.no-conflicts }}
        ALLOW: ${{ inputs.allow }}
        AGAINST: ${{ inputs.against }}
        TRUSTED_KEYS: ${{ inputs.trusted-keys }}
        WAGGLE_PASSPHRASE: ${{ inputs.passphrase }}
        IDENTITY: ${{ inputs.identity }}
      run: bash "$GITHUB_ACTION_PATH/tools/action.sh"
