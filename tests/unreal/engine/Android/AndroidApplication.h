#pragma once

struct JNIEnv
{
};

struct FAndroidApplication
{
	static JNIEnv* GetJavaEnv()
	{
		static JNIEnv Env;
		return &Env;
	}
};
