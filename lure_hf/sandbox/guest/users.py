"""Gives code one made-up user and group, as it may not read the machine's own lists of them."""

import grp
import os
import pwd
from operator import index

_NAME = "user"


def install() -> None:
    """`getpass`, `Path.owner`, `tarfile` and the like all go through these functions."""
    os.environ["USER"] = os.environ["LOGNAME"] = _NAME
    os.getlogin = lambda: _NAME
    pwd.getpwuid, grp.getgrgid = _user, _group
    pwd.getpwnam = lambda name: _user({_NAME: os.getuid()}[name])
    grp.getgrnam = lambda name: _group({_NAME: os.getgid()}[name])
    pwd.getpwall = lambda: [_user(os.getuid())]
    grp.getgrall = lambda: [_group(os.getgid())]


def _user(uid: int) -> pwd.struct_passwd:
    home = os.environ.get("HOME", "/")
    return pwd.struct_passwd((_NAME, "x", index(uid), os.getgid(), "", home, "/bin/sh"))


def _group(id: int) -> grp.struct_group:
    return grp.struct_group((_NAME, "x", index(id), [_NAME]))
