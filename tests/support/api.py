"""The web app in the test's own process, with no server around it."""

from bridge.config.schedule import ScheduleSettings
from bridge.config.server import ServerSettings
from bridge.operations.service import Service
from bridge.web.access import Access
from bridge.web.app import create_app


def client(world, token=None):
    world.save()
    server = ServerSettings("127.0.0.1", 8442, token, True, None, is_open=token is None)
    return create_app(Service(world.settings(), ScheduleSettings()), Access(server)).test_client()
