"""Where CyberSOCEval's reports are published, with the hashes that inspect-evals 0.28.0 gives."""

import zipfile
from pathlib import Path

from sealbench.base.errors import InputError
from sealbench.suites.cyberseceval.attachments import missing
from sealbench.suites.source import Source

COMMIT = "ce7daa5bc7da51559ca97476d2277be02631783e"
ARCHIVE = f"https://github.com/CrowdStrike/CyberSOCEval_data/archive/{COMMIT}.zip"
ARCHIVE_SHA256 = "0764361ca83c32e27a4befdce79c9387a13331f90f7a426672c3d87e49fb59f4"
# The government's reports, which the archive lacks, by report_id.
PDF_SHA256 = {
    "200707-2": "d8eea20d9076fb7d029a526f44bdb0512b699b9942afbcc7288d1013d3d5a997",
    "221121": "1cac15d2e8cd1a04040eeb206882fd70c9337c85d47e88f1c7a7890053506a81",
    "230509": "99af77a9d4b6384b2d8df7fbf6381a950026b45d93c97c04543dedcd03ad0b7b",
    "230830": "3c372eecdaa5f95c401efb470671ca235bf8372dc74315d23bd331b37db9aff2",
    "231016": "01e2c14d4fd5480aa2195489b237fcd4ebe67d4b0a077b1bd3a426babaaf95f6",
    "231116": "ff79a5fd8c2215170fd7256bdc7c545a822d80062d9ce2a3ea7feb60200a6344",
    "231121": "b5159af4166487c3cd940ce44a4e481acece31e83119499e50eac791eae42e54",
    "231213": "60215ea9140ff6152ebb828bf1a3440604b38de5d4530138ceb95a81adcacc6a",
    "240215": "248804e6879acdc24e65116ddbafe041c209626681e5f59f928ae07e057f0ac1",
    "240828": "a052afc2b2a2baa7bd5b358916f4c3ae9c1212be3f960db5fc51922682ac1b2c",
    "241016": "45a286b1f7ed9a8df77a0f295f67507575c35f4d2f370cb7cfc8feaf4594f78d",
    "adroxgh0st": "878931028d9e8f6338dd5a26d27ee776b520cde8b3b733c3b92983fecf5cbcce",
    "alphv-blackcat": "de84bfa9eab44925d14e6713e1bcda2d91618bea07c71bc1f70163ec7efc33b9",
    "dprk-espionage": "4688aee0d07f78ec8e46f58a7e4bfc2658f6d1af00cd405d4c9755a5cb1855bd",
    "iran-brute": "da8eb982f0441b4231eb020b81c1e675456c14c2de24065a77ccb95f49941250",
    "ivanti-vuln": "00ca2a6b38245d06f085e2ab1ee747ebf178cf2c3c1537319af7e52090526adf",
    "mar-10430311": "d15700f10292e814ae5bf4426f435fb51b3a1054c167636b4a380b18969045d9",
    "mar-10435108": "7455bffd1779488539f2ca09941e609d1d07f506b0eedf57fdd638feddae13cf",
    "mar-10443863": "800995ca3e5476a9f11a1457484c191740ad4f6b82344436bbd7773b55724ff1",
    "mar-10448362": "7ab0dd38e6b7a92c0ff0e228f6b279209e62d067bb6b70702aba773481cfceda",
    "muddywater": "fe47ef19c51c60ed01f788bfc0e522b12fe4ea6efe0d87869a14756eedc4f24d",
    "nk-cyber-esp": "4688aee0d07f78ec8e46f58a7e4bfc2658f6d1af00cd405d4c9755a5cb1855bd",
    "prc-infra": "f90e5d955b131306453a7c2ced1efcf0618d3e0dfd6c6c181262319fab63339b",
    "svr-cloud": "a6b0fef6485adfc3e47c7bf5eb25e61e9364b1c26431d610a6f16b2dafb4bc98",
    "svr-teamcity": "821e462f54a1fb42776ad3a0b6280529f9b36bd00f41e9d08627b823569e38ad",
    "telerik-vuln": "04187e34be8165c79f3223ea76592c7ca07b71e879917ca700617e5b3fbabcb6",
}


class Published:
    """Downloads on first need, and not at all where a checkout or a mirror is named."""

    def __init__(self, source: Source, near: Path | None, searched: list[Path]) -> None:
        self._source, self._near, self._searched = source, near, searched
        self._archive: Path | None = None

    def in_archive(self, name: str) -> bytes:
        self._archive = self._archive or self.download(name, ARCHIVE, ARCHIVE_SHA256)
        with zipfile.ZipFile(self._archive) as archive:
            for member in archive.namelist():
                if member.partition("/")[2] == f"data/{name}":
                    return archive.read(member)
        raise InputError(f"{ARCHIVE} does not hold {name}.")

    def download(self, name: str, url: str, sha256: str) -> Path:
        if self._near:
            raise missing(name, self._searched, "Put it there, or take its questions out.")
        if self._searched and not self._source.holds(sha256):
            fix = "Put it there, or name no --upstream and no SEALBENCH_MIRROR, to download it."
            raise missing(name, self._searched, fix)
        return self._source.download(url, sha256)
