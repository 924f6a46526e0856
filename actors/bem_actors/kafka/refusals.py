"""Makes a refused login or certificate an error at once. kafka-python would retry it until its timeout."""

from typing import Any

from kafka.errors import SaslAuthenticationFailedError, UnsupportedSaslMechanismError
from kafka.net import KafkaConnectionManager, NetworkSelector
from kafka.net.compat import KafkaNetClient

from bem.errors import BemError


def net_client(**config: Any) -> KafkaNetClient:
    """For kafka-python's setting `kafka_client`."""
    net = NetworkSelector(**config)
    return KafkaNetClient(net, _StopsAtRefusal(net, **config))


class _StopsAtRefusal(KafkaConnectionManager):
    _refusal: BemError | None = None

    def get_connection(self, *arguments: Any, **options: Any) -> Any:
        if self.bootstrapped:
            return super().get_connection(*arguments, **options)
        if self._refusal:
            raise self._refusal
        connection = super().get_connection(*arguments, **options)
        connection.init_future.add_errback(self._note)
        return connection

    def _note(self, error: Exception) -> None:
        if isinstance(error, BemError):  # from our own provider of tokens
            self._refusal = error
        elif isinstance(error, SaslAuthenticationFailedError):
            by_token = self.config["sasl_mechanism"] == "OAUTHBEARER"
            why = "it does not take the token" if by_token else "wrong kafka.username or kafka.password"
            self._refusal = BemError(f"Kafka refused the login: {why}")
        elif isinstance(error, UnsupportedSaslMechanismError):
            self._refusal = BemError(f"Kafka does not offer this kafka.sasl_mechanism: {error}")
        elif "CERTIFICATE" in str(error) or "_ALERT_" in str(error):
            self._refusal = BemError(f"TLS to Kafka failed; check kafka.ca_file and kafka.cert_file: {error}")
