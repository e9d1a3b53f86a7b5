apiVersion: v2
name: gpumend
description: Keeps a GPU fleet in service
version: 0.1.0
appVersion: 0.1.0
