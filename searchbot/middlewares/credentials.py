"""Each host gets its own secret, and no other's."""

from scrapy import Request

from searchbot.crawling.component import Component


class CredentialsMiddleware(Component):
    def process_request(self, request: Request) -> None:
        # A redirect is a new request, so the header never travels with one.
        if not request.meta.get("anonymous") and (value := self.run.logins.authorization(request.url)):
            request.headers["Authorization"] = value
