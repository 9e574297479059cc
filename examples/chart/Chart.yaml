apiVersion: v2
name: greeter
version: 1.0.0
description: A small chart with a generated password, to try Tenure with.
