"""Things that people and projects have one of at a time, and the words that tell of each.

A change is often told in other words than the fact: "CI runs on Travis", and then "ported the
pipelines to GitHub Actions". A small embedding model misses that these are one subject.
"""

from __future__ import annotations

import re
from functools import lru_cache

from hipocampo.plugins.text.terms import fold

# Each paragraph is one topic. The words are in lower case, and have no accents.
_TOPICS = """
live lives living relocated flat apartment house neighbourhood vivo vive vivimos viven mudanza mudo
mude mudamos mudado instalados piso barrio

job employer employed hired promoted resigned works firm trabajo trabaja trabajar empleo puesto
ascendido ascendieron contratado

boss manager supervisor jefe jefa

salary paycheck wage earns sueldo salario nomina

rent landlord alquiler renta casero casera

car drives drive van vehicle coche auto carro conduce conduzco furgoneta

commute commutes bus metro train bike cycles e-bike autobus tren bici bicicleta

phone iphone pixel galaxy xiaomi smartphone movil celular telefono

laptop computer macbook thinkpad portatil ordenador computadora

bank banco

doctor gp physician dr medico medica doctora dra

dentist dental dentista

coffee coffees caffeine espresso decaf tea rooibos cafe cafes cafeina descafeinado infusiones

vegetarian vegan pescatarian meat fish chicken diet vegetariano vegetariana vegano vegana carne
pescado pollo dieta

smokes smoking smoke cigarettes tobacco vaping nicotine fuma fumo fumar tabaco cigarrillos

alcohol beer wine sober cerveza vino abstemio

gym swim swims swimming pool climbing yoga pilates running padel tennis sport gimnasio natacion
piscina escalada deporte tenis

married engaged single divorced dating girlfriend boyfriend wedding separated casado casada soltero
soltera novio novia boda divorciado divorciada

school nursery college university colegio instituto guarderia escuela universidad

weighs weight pesa peso

wakes wake alarm bedtime levanta levanto despertador acuesta acuesto

insurance insured insurer seguro poliza aseguradora

broadband internet fibre fiber wifi wi-fi wireless fibra

spotify tidal deezer netflix streaming

editor ide vim neovim emacs vscode zed intellij pycharm sublime helix

browser firefox chrome brave safari navegador

linux ubuntu debian fedora centos rocky macos windows

ci pipeline pipelines jenkins circleci travis buildkite bitrise actions workflows

hosted hosting heroku fly.io hetzner vercel netlify railway digitalocean aws azure gcp alojado
alojada alojamiento dynos

email emails mail smtp sendgrid postmark mailgun ses postfix correo correos

sms twilio vonage

payment payments card cards stripe adyen braintree paypal redsys pago pagos tarjeta pasarela

database db postgres postgresql mysql mariadb mongodb sqlite cockroachdb dynamodb

queue jobs broker celery rabbitmq kafka sqs sidekiq cola

npm pnpm yarn bun pip poetry uv

jest vitest mocha cypress playwright selenium pytest e2e end-to-end

formatter linter lint format black ruff prettier eslint biome flake8

sentry rollbar bugsnag crashlytics crash crashes

monitoring metrics dashboards datadog grafana prometheus monitorizacion metricas

on-call pager pagerduty opsgenie guardia busca

secrets credentials passwords vault doppler lastpass bitwarden 1password secretos contrasenas

s3 bucket r2 gcs minio backblaze

docs documentation wiki confluence notion mkdocs sphinx docusaurus documentacion runbooks

slack discord teams matrix mattermost

jira linear trello asana tracker

elasticsearch opensearch meilisearch typesense algolia solr buscador

auth0 okta keycloak cognito ldap sso

backup backups copias respaldo

session sessions token tokens jwt sesion sesiones

rate throttle throttled throttling 429 429s

standup stand-up daily meeting reunion

approval approvals reviewer reviewers sign-off aprobacion aprobaciones

licence license gpl gplv3 mit apache licencia

launch release deadline lanzamiento entrega

budget presupuesto
"""
_BITS = {
    word: 1 << number
    for number, topic in enumerate(_TOPICS.split("\n\n"))
    for word in topic.split()
}
_WORD = re.compile(r"\w+(?:[-.]\w+)*")


@lru_cache(maxsize=4096)
def topics(text: str) -> int:
    """The topics that a text touches, as one bit for each."""
    found = 0
    for word in _WORD.findall(fold(text)):
        found |= _BITS.get(word, 0)
    return found
