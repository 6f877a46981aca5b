# Sourced by the manual's two scripts, which set $home: runs a command with this installation's settings.
launch() {
    action=$1
    shift
    for argument do
        shift
        case $argument in
            # Moved to the environment, where other users cannot read it in the process list.
            -DDENODO_EXPORT_ENCRYPTION_PASSWORD=*) export DENODO_EXPORT_ENCRYPTION_PASSWORD="${argument#*=}" ;;
            *) set -- "$@" "$argument" ;;
        esac
    done
    program=$home/.venv/bin/denodo-purview-bridge
    # bootstrap.py leaves a stamp in a .venv that it made. After an upgrade, it installs the new dependencies.
    if ls "$home"/.venv/installed-* >/dev/null 2>&1 || { [ ! -x "$program" ] && ! program=$(command -v denodo-purview-bridge); }; then
        "${PYTHON:-python3}" "$home/bin/bootstrap.py"
        program=$home/.venv/bin/denodo-purview-bridge
    fi
    exec "$program" "$action" --config "$home/conf/application.properties" "$@"
}
