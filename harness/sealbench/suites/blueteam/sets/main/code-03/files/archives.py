import subprocess

FORMATS = {
    "tar": [],
    "tgz": ["--gzip"],
}
# Identical input gives identical bytes, so the CDN can revalidate downloads.
REPRODUCIBLE = ["--owner=0", "--group=0", "--numeric-owner", "--mtime=@0"]
TIMEOUT_SECONDS = 30


class ArchiveError(Exception):
    pass


def pack(folder, names, kind):
    if kind not in FORMATS:
        raise ArchiveError(f"choose one of: {', '.join(FORMATS)}")
    command = ["tar", "--create", "--file=-", *FORMATS[kind], *REPRODUCIBLE, *names]
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )
    if done.returncode != 0:
        raise ArchiveError("the archive could not be made")
    return done.stdout
