#!/bin/bash
# Runs its arguments beside a personal gatekeeper that has the adapter installed under ./prefix, with
# its contact in $CONTACT. Its first argument is `poll` or `seg`. It needs a mount namespace.
set -euo pipefail
mode=$1
shift
for directory in perl5/Globus/GRAM/JobManager globus/globus_gram_job_manager; do
    cp -rn "/usr/share/$directory"/. "prefix/share/$directory"
    mount --bind "prefix/share/$directory" "/usr/share/$directory"
done
mount --bind "$(mktemp -d -p "$PWD")" /var/lib/globus
chmod 777 /var/lib/globus

export HOME=$PWD/home X509_CERT_DIR=$PWD/home/authorities GLOBUS_HOSTNAME=localhost
export TMPDIR=$HOME USER=daemon LOGNAME=daemon
mkdir -p "$HOME/.globus" "$X509_CERT_DIR"
# The job manager takes the home directory from here.
sed "/^daemon:/s|:[^:]*:[^:]*$|:$HOME:/bin/sh|" /etc/passwd >passwd
mount --bind passwd /etc/passwd
(
    cd "$HOME"
    openssl req -x509 -newkey rsa:2048 -nodes -subj /O=Test/CN=Authority -keyout authority.key -out authority.pem
    openssl req -newkey rsa:2048 -nodes -subj /O=Test/CN=User -keyout .globus/userkey.pem |
        openssl x509 -req -CA authority.pem -CAkey authority.key -out .globus/usercert.pem \
            -extfile <(echo keyUsage=digitalSignature,keyEncipherment)
    chmod 644 .globus/usercert.pem
    name=$X509_CERT_DIR/$(openssl x509 -hash -noout -in authority.pem)
    cp authority.pem "$name.0"
    printf '%s\n' "access_id_CA X509 '/O=Test/CN=Authority'" "pos_rights globus CA:sign" \
        "cond_subjects globus '\"/O=Test/*\"'" >"$name.signing_policy"
) 2>/dev/null
chown -R daemon: "$HOME"
export X509_USER_PROXY=$HOME/proxy PATH=$PATH:/usr/sbin

as_user=(setpriv --reuid=daemon --regid=daemon --clear-groups)
options=(-jmtype slurmlink -extra-envvars "SLURM_CONF=$SLURM_CONF" -log)
if [[ $mode == seg ]]; then
    options+=(-seg)
    unit=$(sed -n 's/^ExecStart=//p' prefix/lib/systemd/system/slurmlink-seg.service)
    $unit &>seg.out &
fi
"${as_user[@]}" grid-proxy-init -q
CONTACT=$("${as_user[@]}" globus-personal-gatekeeper -start "${options[@]}" | sed -n 's/^GRAM contact: //p')
export CONTACT
cd "$HOME"
"${as_user[@]}" "$@"
