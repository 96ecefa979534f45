"""Secrets as tools print them, made at run time, and texts that only look as if they held one."""

import base64
import json
import random
import string
from typing import NamedTuple

from tests.support.credentials import fake_credentials

# Each holds one of {password}, {hex}, {token}, {base64}, {uuid}, {github} and {word}.
FORMS = {
    "jq -C": '\x1b[1;39m{{\n  \x1b[0m\x1b[34;1m"password"\x1b[0m\x1b[1;39m: \x1b[0m'
    '\x1b[0;32m"{password}"\x1b[0m\x1b[1;39m\n\x1b[1;39m}}\x1b[0m',
    "grep --color": "API_\x1b[01;31m\x1b[KKEY\x1b[m\x1b[K_PROD={hex}",
    "coloured token": "Using \x1b[32m{github}\x1b(B\x1b[m",
    "SSM": '{{"Name":"/prod/db/password","Type":"SecureString","Value":"{password}"}}',
    "SSM indented": '{{\n  "Name": "/db/password",\n  "Type": "String",\n  "Value": "{password}"}}',
    "CloudFormation": '{{"ParameterKey":"DBPassword","ParameterValue":"{password}"}}',
    "CloudFormation argument": "ParameterKey=DBPassword,ParameterValue={password}",
    "Vault": "Key         Value\n---         -----\npassword    {password}\nuser        bob",
    "Markdown row": "| user | bob |\n| **password** | `{password}` |",
    "Markdown column": "| User | Password |\n|---|---|\n| al | |\n| bob | {password} |",
    "psql": " id | api_key | name\n----+----+----\n  1 | {hex} | bob\n(1 row)",
    "psql expanded": "-[ RECORD 1 ]---\nid       | 1\npassword | {password}",
    "CSV": "user,password\nbob,{password}",
    "CSV quoted": '"name","password","id"\r\n"Lee, Bo","{password}","1"\r\n',
    "TSV": "user\tpassword\nbob\t{password}\n",
    "aligned columns": "NAME   API KEY   AGE\nci     {hex}   3d",
    "gh secret": "gh secret set API_KEY --body {hex}",
    "aws secret": "aws secretsmanager create-secret --name db --secret-string {password}",
    "aws parameter": "aws ssm put-parameter --name db --value {password} --type SecureString",
    "az secret": "az keyvault secret set --name db --value '{password}'",
    "sqlplus": "sqlplus -s app/{password}@prod",
    "Oracle JDBC": "jdbc:oracle:thin:app/{password}@db:1521/prod",
    "JSON on two lines": '{{"password":\n "{password}"}}',
    "PHP define": "define( 'DB_PASSWORD', '{password}' );",
    "requests auth": 'get(url, auth=("bob", "{password}"))',
    "basic auth": "HTTPBasicAuth(user, '{password}')",
    "env API_KEY": "HOME=/home/app\nAPI_KEY={hex}\nLANG=C.UTF-8",
    "env DEPLOY_TOKEN": "DEPLOY_TOKEN={token}\nSHELL=/bin/sh",
    "env DB_PASS": "DB_PASS={password}",
    "env plain word": "DB_PASS={word}\nDB_PORT=5432",
    "env SECRET_KEY_BASE": "SECRET_KEY_BASE={hex}{hex}",
    "env AWS secret alone": "AWS_SECRET_ACCESS_KEY={base64}",
    "env with a suffix": "API_KEY_BILLING={token}",
    "env vendor key": "MAILER_KEY={hex}",
    "env UUID": "HEROKU_API_KEY={uuid}",
    "env with a bracket": "DB_PASS=a({password}",
    "export": "export PGPASSWORD='{password}'",
    "declare": 'declare -x SLACK_SIGNING_SECRET="{hex}"',
    "shell trace": "+ MYSQL_PWD={password} mysql -h db",
    "shell default": "TOKEN=${{CI_TOKEN:-{token}}}",
    "cat -n": "     3\tSMTP_PASSWORD={password}\n     4\tSMTP_PORT=25",
    "numbered": "     3→JWT_SECRET={token}",
    "grep": "config/prod.env:12:WEBHOOK_SECRET={hex}",
    "diff": "@@ -1 +1 @@\n-API_TOKEN=\n+API_TOKEN={token}",
    "YAML": "db:\n  user: app\n  password: {password}\n  port: 5432",
    "YAML plain word": "db:\n  password: {word}\n  port: 5432",
    "YAML quoted": 'auth:\n  clientSecret: "{token}"',
    "compose": "environment:\n  - POSTGRES_PASSWORD={password}",
    "JSON": '{{"access_token": "{token}", "expires_in": 3600}}',
    "JSON compact": '{{"user":"app","password":"{password}"}}',
    "JSON camel case": '{{"SecretAccessKey": "{base64}"}}',
    "Python dict": "{{'api_key': '{hex}'}}",
    "Python environ": 'os.environ["SERVICE_TOKEN"] = "{token}"',
    "Python argument": 'connect(user="app", password="{password}")',
    "PHP": "define('DB_PASSWORD', '{token}');",
    "Ruby": ':api_key => "{hex}"',
    "INI": "[client]\npassword = {password}\nport = 3306",
    "properties": "spring.datasource.password={password}",
    "XML": "<server><password>{password}</password></server>",
    "Terraform": '  + admin_password      = "{password}"',
    "Dockerfile": "ENV NPM_TOKEN {token}",
    "docker inspect": '"Env": [\n  "PATH=/usr/bin",\n  "REDIS_PASSWORD={password}"\n]',
    "docker config": '{{"auths": {{"registry.example.com": {{"auth": "{base64}"}}}}}}',
    "docker login": "docker login -u ci -p {password} registry.example.com",
    "kubectl secret": "data:\n  password: {base64}\nkind: Secret",
    "kubectl pod": "env:\n- name: DB_PASSWORD\n  value: {password}",
    "kubectl JSON": '{{"name": "API_TOKEN", "value": "{token}"}}',
    "kubectl describe": "    Environment:\n      DB_PASSWORD:   {password}\n",
    "kubectl create": "kubectl create secret generic db --from-literal=password={password}",
    "kubeconfig": "users:\n- user:\n    token: {token}",
    "curl -v bearer": "> GET / HTTP/2\n> authorization: Bearer {token}\n>",
    "curl -v basic": "> Authorization: Basic {base64}\r\n",
    "curl -v key": "> X-Api-Key: {hex}",
    "curl -v cookie": "< set-cookie: session={token}; HttpOnly",
    "curl -H": "curl -H 'PRIVATE-TOKEN: {token}' https://git.example.com",
    "curl -u": "curl -s -u deploy:{password} https://example.com",
    "query string": "GET /v1/items?api_key={hex}&page=2",
    "form body": "grant_type=refresh&client_secret={token}&scope=all",
    "git remote": "origin\thttps://ci:{token}@git.example.com/a/b.git (fetch)",
    "git remote token": "origin\thttps://{hex}@git.example.com/a/b.git (push)",
    "git credential": "protocol=https\nusername=ci\npassword={token}",
    "token on its own line": "Your token:\n{github}\nKeep it safe.",
    ".netrc": "machine example.com\n  login ci\n  password {password}",
    ".netrc line": "machine example.com login ci password {word}",
    ".npmrc": "//registry.example.com/:_authToken={uuid}",
    ".pgpass": "db.example.com:5432:prod:app:{password}",
    "PostgreSQL URL": "postgresql://app:{password}@db.example.com/prod",
    "URL with a word": "postgresql://app:{word}@db.example.com/prod",
    "local URL": "mysql://root:{token}@localhost/app",
    "Redis URL": "redis://:{token}@cache:6379/0",
    "MongoDB URL": "mongodb+srv://app:{password}@cluster.example.com/?w=majority",
    "JDBC": "jdbc:postgresql://db/prod?user=app&password={password}&ssl=true",
    "ADO.NET": "Server=db;User Id=sa;Password={password};Encrypt=true",
    "libpq": "host=db user=app password={password} dbname=prod",
    "Azure storage": "AccountName=files;AccountKey={base64};EndpointSuffix=example.com",
    "--password": "deploy --user ci --password {password} --yes",
    "--password word": "deploy --password {word}",
    "--token=": "vercel deploy --token={token}",
    "mysql -p": "mysql -u root -p{password} prod",
    "mysqldump -p": "mysqldump -h db -p'{password}' prod",
    "sshpass": "sshpass -p {password} ssh deploy@example.com",
    "redis-cli": "redis-cli -h cache -a {token} ping",
    "aws configure": "aws configure set aws_secret_access_key {base64}",
    "SQL": "CREATE ROLE app WITH LOGIN PASSWORD '{password}';",
    "MySQL grant": "CREATE USER app IDENTIFIED BY '{password}';",
    "Go DSN": "app:{password}@tcp(db:3306)/prod",
    "signed URL": "https://files.example.com/a?sv=2020&sig={token}&sp=r",
    "curl -u key": "curl -u {token}: https://example.com",
    "env PAT": "GH_PAT={hex}",
    "YAML block": "password: |\n  {password}\nport: 1",
    "typed declaration": 'API_KEY: str = "{hex}"',
    "table": "| API_KEY | {hex} |",
    "redis.conf": "requirepass {token}",
    "prompt": "Password for admin: {password}",
    "a sentence": "The staging password is {password}.",
    "Markdown": "- **Password:** `{password}`",
}
KEY_PREFIXES = [
    "",
    "{n:>6}→",
    "{n:>6}\t",
    "> ",
    "# ",
    "deploy.pem:{n}:",
    "+",
    "-",
    "  // ",
    "web-1  | ",
]

HARMLESS = [
    "| password | string | The user's password |\n| api_key | VARCHAR(255) | Since v2.1.0 |",
    "| `password` | `argon2id-v19` |\n| token | uint64 |\n| secret | 2024-01-01T10:00:00Z |",
    "| Field | Password | Token |\n|---|---|---|\n| Length | 12-character | gpt-4o-mini |",
    "password    Required\npassword    nvarchar2\nuser,password\nbob,<password>",
    '\x1b[34;1m"password"\x1b[0m: \x1b[0;32m"$DB_PASSWORD"\x1b[0m',
    '[{"Name": "password", "Type": "String"}, {"Name": "region", "Value": "eu-west-1"}]',
    '{"password":\n  "type": "string"}; check("password", "too short"); auth=("user", "pass")',
    'gh secret set API_KEY --body "$API_KEY"; sqlplus scott/tiger@orcl; sqlplus @sql/setup.sql',
    "API_KEY=YOUR_API_KEY",
    "API_KEY=your-api-key-here",
    "API_KEY=<your key>",
    "API_KEY=\nDEBUG=true",
    "DEPLOY_TOKEN=$DEPLOY_TOKEN DB_PASS=${DB_PASS} SECRET=$(cat secret.txt)",
    'PGPASSWORD="$password" psql',
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "password: '{{ vault_db_password }}'",
    "set PASSWORD=%DB_PASSWORD%",
    "OPENAI_API_KEY=sk-...",
    "OPENAI_API_KEY=sk-…",
    "TOKEN=xxxxxxxxxxxx PASSWORD=********",
    "POSTGRES_PASSWORD=postgres MYSQL_PASSWORD=mysecretpassword SECRET_KEY=changeme",
    "AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY",
    "PWD=/home/app/src\nSSH_AUTH_SOCK=/tmp/ssh-Xk29dLq0Zp/agent.41",
    "PASSWORD_FILE=/run/secrets/db TOKEN_URL=https://example.com/oauth2/token",
    "MAX_TOKENS=4096 TOKEN_TTL=3600 PASSWORD_MIN_LENGTH=12",
    'api_key = os.environ["API_KEY"]',
    "const token = process.env.API_TOKEN_V2;",
    'SECRET_KEY=env("SECRET_KEY")',
    "connect(password=settings.db_password, token=oauth2_token)",
    "self.password = password\npassword = hash256(raw)",
    "password: string;\npassword: SecretStr\ntoken: Optional[str] = None",
    '{"password": "Password is required", "token_type": "bearer"}',
    '{"next_page_token": "Cg8KDTE3MDk4NTYwMDAwMDASBQ"}',
    "cache_key: 9d905d5a1c0f4be3a7c2d81e6f30b45a9c7e2d18",
    "id-token: write\nsecretName: tls-cert-2024\nsecret: db-credentials",
    "postgresql://app:<password>@db.example.com/prod",
    "postgresql://app:${DB_PASSWORD}@db.example.com/prod",
    "postgresql://postgres:postgres@db:5432/app",
    "https://example.com:8443/users/@me and git@example.com:a/b.git",
    "mysql -u root -p prod; mysql -p$MYSQL_PWD; docker run mysql -p3306:3306",
    "docker login --password-stdin; deploy --password $PASSWORD --token <token>",
    "curl -u user:password -H 'Authorization: Bearer $TOKEN' https://example.com",
    "--- PASS: TestLogin2FA (0.00s)",
    '"jsonwebtoken": "^9.0.2-beta1"',
    "image: acme/auth:9d905d5a1c0f4be3a7c2 at http://auth:8080/v1/login",
    "arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-Ab12Cd",
    "USE_PASSWORD=enabled API_KEY=not-needed LLM_MAX_TOKEN=10000000",
    "Auth: OAuth2/OIDC\nPassword: 1Password\nThe password is AES-256 encrypted.",
    'save(allow_secret=allow_secret).cases; {"--db-password": db_password}',
    'token = r"[-!#$%&*+.^_|~0-9a-zA-Z]+"',
    "Cookie: theme=dark; lang=en-US",
    "Never pass --password on the command line. The --token flag is safer.",
    "Don't use --password directly",
    "Password: at least 12 characters. Tokens: rotate every 90 days.",
    "Password: 12-character minimum\nPassword: required\nToken: short-lived",
    "The password is hashed with argon2id, and the token is base64-encoded.",
    "Use Bearer authentication. Authorization: required for every route.",
    "Never log a password, token or API key; ask the user to reset the password instead.",
    "A key starts with -----BEGIN PRIVATE KEY----- and must never be committed to the "
    "repository or pasted anywhere, nor its last line, -----END PRIVATE KEY-----.",
]


class Leak(NamedTuple):
    text: str
    # None of these may be left.
    pieces: list[str]


def leaks(seed):
    """By form."""
    source, known = random.Random(seed), fake_credentials(seed)

    def noise(length, alphabet=string.ascii_letters + string.digits):
        return "".join(source.choices(alphabet, k=length))

    made = {}
    for form, template in FORMS.items():
        digits = noise(32, "0123456789abcdef")
        values = {
            "password": f"{noise(5)}{source.randrange(10)}{source.choice('!#*^-')}{noise(6)}",
            "hex": digits,
            "token": noise(31) + str(source.randrange(10)),
            "base64": base64.b64encode(source.randbytes(30)).decode(),
            "uuid": "-".join([digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]]),
            "github": known["GitHub"],
            "word": source.choice(["plum", "lime", "pear"]) + source.choice(["orchard", "harbour"]),
        }
        (secret,) = [value for name, value in values.items() if f"{{{name}}}" in template]
        made[form] = Leak(template.format(**values), [secret[:6], secret[-6:]])
    lines = known["RSA key"].split("\n")
    for prefix in KEY_PREFIXES:
        shown = [prefix.format(n=number) + line for number, line in enumerate(lines, 1)]
        pieces = [line[-12:] for line in lines[1:-1]]
        for part, kept in (("whole", shown), ("head", shown[:5]), ("tail", shown[-5:])):
            made[f"key behind {prefix!r}, {part}"] = Leak("\n".join(kept), pieces)
    encoded = base64.b64encode(known["RSA key"].encode()).decode()
    made["key in base64"] = Leak(f"tls.key: {encoded}", [encoded[100:112], encoded[-90:-78]])
    return made


def escapings(text):
    """As it is, inside JSON, and inside JSON that is inside JSON."""
    once = json.dumps({"stdout": text}, ensure_ascii=False)
    return [text, once, json.dumps({"result": once})]
